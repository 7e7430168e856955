package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

const toRemote = "kubeConfig: {secretRef: {name: remote}}"

// remoteProject is a project whose namespace also exists on a second API server.
type remoteProject struct {
	*project
	remote *testenv.Env
}

func TestASecondCluster(t *testing.T) {
	t.Parallel()
	remote, err := testenv.Start(testenv.WithoutCRDs(sourcev1.GroupVersion.Group))
	check(t, err)
	t.Cleanup(remote.Stop)
	for name, test := range map[string]func(remoteProject){
		"whole life":            remoteProject.appliesRepairsWaitsAndPrunes,
		"rotation":              remoteProject.followsARotatedKubeconfig,
		"another server":        remoteProject.fillsAReplacedCluster,
		"retargeted":            remoteProject.leavesTheOldClusterBehind,
		"retargeted plan":       remoteProject.makesANewPlanForAnotherCluster,
		"another address":       remoteProject.isKnownUnderAnotherAddress,
		"unrecognised alias":    remoteProject.doesNotFightAnAliasForEver,
		"cut off":               remoteProject.showsALostConnection,
		"no right to watch":     remoteProject.fallsBackOnTheInterval,
		"service account":       remoteProject.actsAsARemoteAccount,
		"outage":                remoteProject.outlastsAnOutage,
		"kubeconfig gone":       remoteProject.letsGoWithoutTheKubeconfig,
		"same name in both":     remoteProject.keepsTheClustersApart,
		"without a source kind": remoteProject.runsAControllerWithoutSourceCRDs,
	} {
		t.Run(name, func(t *testing.T) {
			p := remoteProject{parallelProject(t), remote}
			remote.Kubectl(t, "create", "namespace", p.ns)
			test(p)
		})
	}
}

// useKubeconfig puts a file into the Secret that toRemote names, and returns its text.
func (p remoteProject) useKubeconfig(path string, err error) string {
	p.t.Helper()
	check(p.t, err)
	text, err := os.ReadFile(path)
	check(p.t, err)
	p.Apply(secretWith("remote", "value", string(text)))
	return string(text)
}

func (p remoteProject) useAdministrator(name string) string {
	p.t.Helper()
	return p.useKubeconfig(p.remote.Kubeconfig(name, "system:masters"))
}

// awaitRemote is awaitField for the second cluster, and takes a part of the value.
func (p remoteProject) awaitRemote(ref, path, want string) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		obj, got := p.Named(ref), "<absent>"
		if err := p.remote.Client.Get(p.t.Context(), client.ObjectKeyFromObject(obj), obj); err == nil {
			value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
			got = fmt.Sprint(value)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
		if !strings.Contains(got, want) {
			return fmt.Errorf("the remote %s %s is %s, want %s", ref, path, got, want)
		}
		return nil
	})
}

func (p remoteProject) setRemoteStatus(ref, status string) {
	p.t.Helper()
	body, err := yaml.YAMLToJSON([]byte("status: " + status))
	check(p.t, err)
	check(p.t, p.remote.Client.Status().Patch(p.t.Context(), p.Named(ref), client.RawPatch(types.MergePatchType, body)))
}

// awaitRemoteRepair edits the ConfigMap a, and waits until its value is back.
func (p remoteProject) awaitRemoteRepair() {
	p.t.Helper()
	check(p.t, p.remote.Client.Patch(p.t.Context(), p.Named("ConfigMap/a"), client.RawPatch(types.MergePatchType, []byte(`{"data":{"value":"edited"}}`))))
	p.awaitRemote("ConfigMap/a", "data.value", "1")
}

func (p remoteProject) appliesRepairsWaitsAndPrunes() {
	p.useAdministrator("hub")
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1"), "app/web.yaml": deployment("web", "web")})
	p.declare("app", toRemote+"\nwait: true")
	p.await("app", progressing("Deployment/"+p.ns+"/web"))
	p.setRemoteStatus("Deployment/web", rolloutStatus(1, 1))
	p.await("app", p.applied, synced, healthy)
	p.WantAbsent("ConfigMap/a")
	p.awaitRemoteRepair()

	p.commit(files{"app/b.yaml": removed})
	p.awaitRemote("ConfigMap/b", "kind", "<absent>")
	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")
	p.awaitRemote("Deployment/web", "kind", "<absent>")
}

func (p remoteProject) followsARotatedKubeconfig() {
	p.useAdministrator("old")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", toRemote)
	requestsOf := func(user string) int {
		return len(p.remote.Requests(func(r testenv.Request) bool { return r.User == user && r.Namespace == p.ns }))
	}
	before := requestsOf("old")

	p.useAdministrator("new")
	testenv.Eventually(p.t, func() error {
		if requestsOf("new") == 0 {
			return fmt.Errorf("the new credentials are not used in %s", p.ns)
		}
		return nil
	})
	p.awaitRemoteRepair()
	p.commit(files{"app/a.yaml": configMap("a", "2")})
	p.await("app", p.applied, synced)
	p.awaitRemote("ConfigMap/a", "data.value", "2")
	if got := requestsOf("old"); got != before {
		p.t.Errorf("%d more requests with the old credentials", got-before)
	}
}

// What a new cluster lacks is no drift, so it is applied even without selfHeal.
func (p remoteProject) fillsAReplacedCluster() {
	p.useAdministrator("hub")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", toRemote+"\nsync: {selfHeal: false}")
	p.useKubeconfig(env.Kubeconfig("hub", "system:masters"))
	p.AwaitField("ConfigMap/a", "data.value", "1")
	p.await("app", p.applied, synced)
	p.awaitRemote("ConfigMap/a", "data.value", "1")
}

func (p remoteProject) fallsBackOnTheInterval() {
	p.addAccount(p.remote, "deployer")
	p.useKubeconfig(p.remote.ServiceAccountKubeconfig(p.ns, "deployer"))
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", toRemote+"\nwait: true\ninterval: 1s\ntimeout: 1m")
	p.awaitRemoteRepair()
	p.commit(files{"app/b.yaml": removed})
	p.await("app", p.applied, synced, healthy)
	p.awaitRemote("ConfigMap/b", "kind", "<absent>")
}

func (p remoteProject) actsAsARemoteAccount() {
	p.addAccount(p.remote, "deployer")
	p.useAdministrator("hub")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", toRemote+"\n"+asDeployer)
	p.awaitRemoteRepair()
	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")
	p.wantActedAs(p.remote, "hub", "deployer")
}

func (p remoteProject) outlastsAnOutage() {
	working := p.useAdministrator("hub")
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", toRemote)

	closed := closedServer(p.t)
	broken := secretWith("remote", "value", strings.Replace(working, p.remote.Config.Host, closed, 1))
	p.Apply(broken)
	p.await("app", failing("", closed, "connection refused"))
	p.commit(files{"app/b.yaml": removed})
	if ks := p.reconcileNow("app"); len(ks.Status.Inventory.Entries) != 2 {
		p.t.Errorf("an unreachable cluster passed for an empty one: %v", ks.Status.Inventory.Entries)
	}
	p.Apply(secretWith("remote", "value", working))
	p.await("app", p.applied, synced)
	p.awaitRemote("ConfigMap/b", "kind", "<absent>")

	p.Apply(broken)
	p.await("app", failing("", "connection refused"))
	p.Delete("Kustomization/app")
	p.await("app", failing("ClusterUnavailable", "connection refused"))
	p.Annotate("Kustomization/app", "fairlead.dev/suspend", "the cluster is gone")
	p.AwaitGone("Kustomization/app")
	p.AwaitEvent("app", "Warning Orphaned", "ConfigMap/"+p.ns+"/a")
}

func (p remoteProject) letsGoWithoutTheKubeconfig() {
	p.useAdministrator("hub")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", toRemote)
	p.Delete("Secret/remote")
	p.await("app", failing("ClusterUnavailable", "Secret "+p.ns+"/remote not found"))
	p.WantAbsent("ConfigMap/a")

	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")
	p.AwaitEvent("app", "Warning Orphaned", "kubeconfig is gone", "ConfigMap/"+p.ns+"/a")
	p.awaitRemote("ConfigMap/a", "data.value", "1")
}

func (p remoteProject) keepsTheClustersApart() {
	p.useAdministrator("hub")
	p.commit(files{"here/a.yaml": configMap("a", "here"), "there/a.yaml": configMap("a", "there")})
	p.deploy("here", "")
	p.deploy("there", toRemote)
	p.awaitRemote("ConfigMap/a", "data.value", "there")
	p.Delete("Kustomization/there")
	p.awaitRemote("ConfigMap/a", "kind", "<absent>")
	p.WantField("ConfigMap/a", "data.value", "here")
}

func (p remoteProject) runsAControllerWithoutSourceCRDs() {
	kubeconfig, err := p.remote.Kubeconfig(controllerUser, "system:masters")
	check(p.t, err)
	second, err := p.remote.StartController(kubeconfig)
	check(p.t, err)
	defer second.Kill()
	create := func(manifest string) { p.remote.KubectlWithInput(p.t, p.Fill(manifest), "create", "-f", "-") }
	create(kustomization("app", ""))
	p.awaitRemote("Kustomization/app", "status.conditions", "its CRD is not installed")

	check(p.t, p.remote.Cluster.InstallCRDs(p.t.Context(), "../manifests/crds/source.fairlead.dev_gitrepositories.yaml"))
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	repo := &sourcev1.GitRepository{}
	check(p.t, env.Client.Get(p.t.Context(), client.ObjectKey{Namespace: p.ns, Name: "repo"}, repo))
	status := repo.Status
	repo.ResourceVersion, repo.ManagedFields = "", nil
	check(p.t, p.remote.Client.Create(p.t.Context(), repo))
	repo.Status = status
	check(p.t, p.remote.Client.Status().Update(p.t.Context(), repo))
	p.awaitRemote("Kustomization/app", "status.lastAppliedRevision", p.revision)
	p.awaitRemote("ConfigMap/a", "data.value", "1")
}

// closedServer returns the URL of a loopback port on which nothing listens.
func closedServer(t *testing.T) string {
	t.Helper()
	ports, err := localcluster.FreePorts(1)
	check(t, err)
	return fmt.Sprintf("https://127.0.0.1:%d", ports[0])
}

func TestABadKubeconfigIsNamedAndNotQuoted(t *testing.T) {
	p := parallelProject(t)
	server, path := closedServer(t), filepath.Join(t.TempDir(), "file")
	kubeconfig := func(cluster, user string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: Config\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"+
			"clusters: [{name: c, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]\n", cluster, user)
	}
	at, token := "server: '"+server+"'", "token: "+plantedValue
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.Apply(secretWith("remote", "other", kubeconfig(at, token)))
	p.declare("app", toRemote)
	p.await("app", failing("ClusterUnavailable", "no entry value or value.yaml"))

	for _, c := range []struct{ why, text, want string }{
		{"it would run a program", kubeconfig(at, "exec: {apiVersion: client.authentication.k8s.io/v1, command: '"+path+"'}"), "an exec plugin is not allowed"},
		{"it would use the controller's identity", kubeconfig(at, "auth-provider: {name: oidc}"), "an auth-provider is not allowed"},
		{"it would send a file of the controller's", kubeconfig(at, "tokenFile: '"+path+"'"), "tokenFile is not allowed"},
		{"it would read a certificate", kubeconfig(at, "client-certificate: '"+path+"'"), "client-certificate is not allowed"},
		{"it would read a key", kubeconfig(at, "client-key: '"+path+"'"), "client-key is not allowed"},
		{"it would read an authority", kubeconfig(at+", certificate-authority: '"+path+"'", token), "certificate-authority is not allowed"},
		{"errors quote the URL", kubeconfig(strings.Replace(at, "//", "//user:"+plantedValue+"@", 1), token), "a URL without credentials"},
		{"the token would travel in the clear", kubeconfig(strings.Replace(at, "https", "http", 1), token), "must be an https URL"},
		{"the parser quotes the text", "users: " + plantedValue, "not a valid kubeconfig"},
		{"an empty one must not mean the controller's own cluster", "kind: Config\napiVersion: v1\n", "names no context"},
	} {
		t.Log(c.why)
		p.Apply(secretWith("remote", "value.yaml", c.text))
		p.await("app", failing("ClusterUnavailable", "Secret "+p.ns+"/remote", c.want))
	}

	p.Apply(secretWith("remote", "other", kubeconfig(at, token)))
	p.declare("app", "kubeConfig: {secretRef: {name: remote, key: other}}")
	p.await("app", failing("", server, "connection refused"))
	p.WantAbsent("ConfigMap/a")
	p.wantNeverShown(plantedValue)
}
