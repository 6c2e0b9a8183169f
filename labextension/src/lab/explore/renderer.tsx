/** Live cuts as a cell's output. */

import type { NotebookPanel } from '@jupyterlab/notebook';
import type { IRenderMime } from '@jupyterlab/rendermime';
import type { Kernel } from '@jupyterlab/services';
import { ReactWidget } from '@jupyterlab/ui-components';
import * as React from 'react';

import type { LiveSocket } from '../api/live';
import type { Connection } from '../tokens';
import { KernelChannel } from './kernel-channel';
import { currentAnswer, CutSession } from './session';
import type { CutAnswer, CutView } from './shapes';
import { CutsView } from './view';

// hepdeck/_outputs.py writes this type.
export const CUTS_TYPE = 'application/vnd.hepdeck.cuts+json';

const SAVE_MILLISECONDS = 300;

export class CutsRenderer extends ReactWidget implements IRenderMime.IRenderer {
  private readonly channel: KernelChannel | null;
  private model: IRenderMime.IMimeModel | null = null;
  private session: CutSession | null = null;
  private saved: CutAnswer | null = null;
  private saveTimer = 0;
  private hasRestarted = false;

  /** `panel` is null outside a notebook. */
  constructor(
    private readonly panel: NotebookPanel | null,
    private readonly connection: Connection,
  ) {
    super();
    this.addClass('hepdeck-View');
    this.addClass('hepdeck-DataView');
    this.addClass('hepdeck-CutsOutput');
    this.channel = panel && new KernelChannel(panel.sessionContext, connection.client);
    panel?.sessionContext.kernelChanged.connect(() => this.session?.check(), this);
    panel?.sessionContext.statusChanged.connect((_, status) => this.onKernelStatus(status), this);
  }

  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const view = model.data[CUTS_TYPE] as CutView;
    this.model = model;
    // Saving the output draws it again, and the session must outlast that.
    if (this.session?.view.exploration !== view.exploration) {
      const outside = () => Promise.reject(new Error('Cuts can be moved only in a notebook.'));
      this.session?.close();
      this.session = new CutSession(view, this.channel?.ask ?? outside);
      this.saved = view.answer;
      this.session.subscribe(() => {
        clearTimeout(this.saveTimer);
        this.saveTimer = window.setTimeout(() => this.save(), SAVE_MILLISECONDS);
      });
      this.session.check();
      this.update();
    }
    return Promise.resolve();
  }

  override dispose(): void {
    this.session?.close();
    this.channel?.close();
    super.dispose();
  }

  protected override render(): React.ReactElement | null {
    const { session, panel } = this;
    return (
      session && (
        <NotebookCuts
          key={session.view.exploration}
          session={session}
          live={this.connection.live}
          onCopy={panel && ((code) => this.copyBelow(panel, code))}
        />
      )
    );
  }

  private onKernelStatus(status: Kernel.Status): void {
    const isBack = this.hasRestarted && status === 'idle';
    if (isBack || status === 'dead') {
      this.session?.check();
    }
    this.hasRestarted = status.endsWith('restarting') || (this.hasRestarted && !isBack);
  }

  /** Put the cuts and plots as they now stand into the notebook. */
  private save(): void {
    const { session, model } = this;
    const answer = session && currentAnswer(session.get(), 'plots');
    if (!this.isDisposed && session && answer?.results && answer !== this.saved) {
      this.saved = answer;
      const view = { ...session.view, settings: session.get().settings, answer };
      const { picture, text } = answer.results;
      model?.setData({ data: { [CUTS_TYPE]: view, 'image/svg+xml': picture, 'text/plain': text } });
    }
  }

  private copyBelow({ content, model }: NotebookPanel, source: string): void {
    const own = content.widgets.findIndex(({ node }) => node.contains(this.node));
    const index = (own < 0 ? content.activeCellIndex : own) + 1;
    model?.sharedModel.insertCell(index, { cell_type: 'code', source, metadata: { trusted: true } });
    content.activeCellIndex = index;
    void content.scrollToItem(index);
  }
}

function NotebookCuts(props: {
  session: CutSession;
  live: LiveSocket;
  onCopy: ((code: string) => void) | null;
}): React.ReactElement {
  const { session, live, onCopy } = props;
  const { cluster } = session.view.outline;
  const isStopped = React.useSyncExternalStore(
    live.subscribe,
    () => live.getClusters().value?.every(({ name, state }) => name !== cluster || state === 'ended') ?? false,
  );
  const how = 'Start it in the hepdeck sidebar, connect to it, and run the cells that book these histograms again.';
  return <CutsView session={session} isStopped={isStopped} howToRestart={how} onCopy={onCopy} />;
}
