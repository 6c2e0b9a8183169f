import * as React from 'react';

import { ActionButton } from '../shared/components/button';
import { submitHandler, TextField } from '../shared/components/fields';
import { Empty, Failure } from '../shared/components/notices';
import { useAction } from '../shared/hooks/action';
import { useFetched } from '../shared/hooks/fetched';
import { api, unwrap, type Shapes } from './api/client';
import { Page } from './components/layout';
import { Loaded } from './components/polled';
import { AuditPage } from './pages/audit';
import { CapacityPage } from './pages/capacity';
import { ClustersPage } from './pages/clusters';
import { ContentsPage } from './pages/contents';
import { DatasetPage } from './pages/dataset';
import { DatasetsPage } from './pages/datasets';
import { JobPage, JobsPage } from './pages/jobs';
import { OverviewPage } from './pages/overview';
import { PinsPage } from './pages/pins';
import { PopularityPage } from './pages/popularity';
import { QuotasPage } from './pages/quotas';
import { link, useRoute } from './route';

const PAGES = [
  { page: '', title: 'Overview' },
  { page: 'contents', title: 'Contents', forAdmins: true },
  { page: 'popularity', title: 'Popularity', forAdmins: true },
  { page: 'capacity', title: 'Capacity', forAdmins: true },
  { page: 'datasets', title: 'Datasets' },
  { page: 'clusters', title: 'Clusters' },
  { page: 'jobs', title: 'Jobs' },
  { page: 'pins', title: 'Pins' },
  { page: 'quotas', title: 'Quotas' },
  { page: 'audit', title: 'Audit log', forAdmins: true },
];

const fetchMe = () => unwrap(api.GET('/api/me'));

export function App(): React.ReactElement {
  const me = useFetched(fetchMe);
  return (
    <Loaded from={me} what="the facility">
      {({ caller, hub_url }) =>
        caller ? <SignedIn caller={caller} hubUrl={hub_url} onLeft={me.reload} /> : <SignIn onDone={me.reload} />
      }
    </Loaded>
  );
}

function SignedIn(props: { caller: Shapes['Caller']; hubUrl: string | null; onLeft: () => void }): React.ReactElement {
  const { page, parameters } = useRoute();
  const isAdmin = props.caller.role === 'admin';
  const open = PAGES.filter(({ forAdmins }) => isAdmin || !forAdmins);
  const action = useAction();
  const leave = () => action.run(() => unwrap(api.DELETE('/api/session')).then(props.onLeft));
  return (
    <>
      <header className="hepdeck-NavBar">
        <b>hepdeck facility</b>
        <nav aria-label="Pages">
          {open.map((each) => (
            <a key={each.page} href={link(each.page)} aria-current={each.page === page ? 'page' : undefined}>
              {each.title}
            </a>
          ))}
        </nav>
        <span>
          {props.caller.name}
          {isAdmin && ' (admin)'}
        </span>
        {props.hubUrl ? (
          <>
            <a href={`${props.hubUrl}home`}>JupyterHub</a>
            <a href={`${props.hubUrl}logout`}>Sign out</a>
          </>
        ) : (
          <ActionButton onClick={leave}>Sign out</ActionButton>
        )}
      </header>
      <main key={`${page} ${parameters.toString()}`}>
        {action.failure && <Failure>{action.failure}</Failure>}
        {open.some((each) => each.page === page) ? (
          <CurrentPage page={page} parameters={parameters} user={props.caller.name} isAdmin={isAdmin} />
        ) : (
          <Empty>There is no such page, or it is for admins.</Empty>
        )}
      </main>
    </>
  );
}

function CurrentPage(props: {
  page: string;
  parameters: URLSearchParams;
  user: string;
  isAdmin: boolean;
}): React.ReactElement {
  const { parameters, isAdmin } = props;
  const id = parameters.get('id');
  switch (props.page) {
    case 'contents':
      return <ContentsPage first={parameters} />;
    case 'popularity':
      return <PopularityPage user={parameters.get('user')} />;
    case 'datasets':
      return id ? <DatasetPage id={id} isAdmin={isAdmin} /> : <DatasetsPage />;
    case 'clusters':
      return <ClustersPage isAdmin={isAdmin} />;
    case 'jobs':
      return id ? <JobPage id={id} /> : <JobsPage />;
    case 'capacity':
      return <CapacityPage cache={parameters.get('cache')} />;
    case 'pins':
      return <PinsPage user={props.user} isAdmin={isAdmin} />;
    case 'quotas':
      return <QuotasPage isAdmin={isAdmin} />;
    case 'audit':
      return <AuditPage />;
    default:
      return <OverviewPage isAdmin={isAdmin} />;
  }
}

function SignIn({ onDone }: { onDone: () => void }): React.ReactElement {
  const [token, setToken] = React.useState('');
  const action = useAction();
  const enter = () => action.run(() => unwrap(api.POST('/api/session', { body: { token } })).then(onDone));
  return (
    <main>
      <Page title="Sign in" about="An admin makes your token with hepdeck facility token add.">
        <form className="hepdeck-Row" onSubmit={submitHandler(enter)}>
          <TextField title="Token" type="password" autoComplete="off" required value={token} onChange={setToken} />
          <ActionButton submit>Sign in</ActionButton>
        </form>
        {action.failure && <Failure>{action.failure}</Failure>}
      </Page>
    </main>
  );
}
