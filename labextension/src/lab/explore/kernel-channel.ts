/** Questions to a notebook's kernel, over a comm. hepdeck/_explore.py answers them. */

import type { ISessionContext } from '@jupyterlab/apputils';
import { KernelMessage, type Kernel } from '@jupyterlab/services';
import { UUID, type JSONObject } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import type { Client } from '../api/client';
import type { Channel } from './session';
import type { CutAnswer } from './shapes';

const TARGET = 'hepdeck.explore';
// A run reports its progress as it does under a cell.
const RUN_TYPE = 'application/vnd.hepdeck.run+json';
const DISCONNECTED = 'The kernel is disconnected. If this lasts, choose Kernel > Reconnect to Kernel.';
const GONE =
  'The kernel no longer has these histograms, so this is only a picture. Run the cell again to move the cuts.';

/**
 * The comm's messages are made here, since JupyterLab's own comms go to a subshell. That is another thread, and ROOT
 * crashes if two threads use its interpreter.
 */
export class KernelChannel {
  private comm: { id: string; kernel: Kernel.IKernelConnection } | null = null;

  constructor(
    private readonly context: ISessionContext,
    private readonly client: Client,
  ) {}

  readonly ask: Channel = async (question, onProgress) => {
    await this.context.ready;
    const kernel = this.context.session?.kernel;
    if (!kernel || kernel.status === 'dead') {
      throw new Error(GONE);
    }
    if (this.comm?.kernel !== kernel) {
      this.comm = { id: UUID.uuid4(), kernel };
      send(kernel, 'comm_open', { comm_id: this.comm.id, target_name: TARGET, data: {} });
    }
    const isConnected = kernel.connectionStatus === 'connected';
    onProgress({
      text: isConnected ? 'Waiting for the kernel, which is busy.' : DISCONNECTED,
    });
    const future = send(kernel, 'comm_msg', { comm_id: this.comm.id, data: question });
    // The kernel's "idle" ends the wait only if no answer has come before it.
    const listener = {};
    const answer = await new Promise<CutAnswer | 'reconnected' | null>((resolve) => {
      kernel.connectionStatusChanged.connect((_, status) => {
        if (status === 'connected') {
          resolve('reconnected');
        } else {
          onProgress({ text: DISCONNECTED });
        }
      }, listener);
      future.onIOPub = (message) => {
        if (KernelMessage.isCommMsgMsg(message)) {
          resolve(message.content.data as CutAnswer);
        } else if (KernelMessage.isUpdateDisplayDataMsg(message) && RUN_TYPE in message.content.data) {
          const { text, cluster, run } = message.content.data[RUN_TYPE] as Record<'text' | 'cluster' | 'run', string>;
          onProgress({ text, cancel: () => this.client.cancel(cluster, run) });
        } else if (KernelMessage.isStatusMsg(message)) {
          onProgress({ text: 'Computing.' });
        }
      };
      void future.done.catch(() => null).then(() => resolve(null));
    });
    Signal.disconnectReceiver(listener);
    if (answer === 'reconnected') {
      future.dispose();
      return this.ask(question, onProgress); // the answer may have been lost with the connection
    }
    if (!answer) {
      this.close();
      throw new Error(GONE);
    }
    return answer;
  };

  close(): void {
    const { comm } = this;
    this.comm = null;
    if (comm && !comm.kernel.isDisposed && comm.kernel.status !== 'dead') {
      send(comm.kernel, 'comm_close', { comm_id: comm.id, data: {} });
    }
  }
}

function send(
  kernel: Kernel.IKernelConnection,
  msgType: 'comm_open' | 'comm_msg' | 'comm_close',
  content: JSONObject,
): Kernel.IShellFuture {
  const options = { msgType, channel: 'shell', session: kernel.clientId, username: kernel.username, content };
  const message = KernelMessage.createMessage(options as KernelMessage.IOptions<KernelMessage.ICommMsgMsg<'shell'>>);
  const future = kernel.sendShellMessage(message, false, true);
  future.done.catch(() => undefined); // a restart rejects it
  return future;
}
