/** An observable value. It is replaced whole, as React's useSyncExternalStore needs. */
export class Store<T extends object> {
  private readonly listeners = new Set<() => void>();

  constructor(private value: T) {}

  readonly get = (): T => this.value;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  change(fields: Partial<T>): void {
    this.value = { ...this.value, ...fields };
    this.listeners.forEach((listener) => listener());
  }
}
