package integration

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
)

// fleet is a repository from testdata/limits, and a root for its folder cluster in the namespace "<name>-flux".
type fleet struct {
	*gitserver.Repository
	t    *testing.T
	fill *strings.Replacer
}

func installForTenants(t *testing.T) *installation {
	// This runs once the controllers have stopped, or they would put both back.
	t.Cleanup(func() {
		env.Kubectl(t, "-n", system, "delete", "configmap", "fairlead-flux-limits", "--ignore-not-found")
		env.Kubectl(t, "delete", "validatingadmissionpolicybinding", "needs-account", "--ignore-not-found")
	})
	return install(t, settings{manifests: defaultInstall, refusesTenants: true})
}

func startFleet(t *testing.T, name string, folders ...string) *fleet {
	dir := t.TempDir()
	handler, err := gitserver.Handler(dir)
	check(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	f := &fleet{t: t, fill: strings.NewReplacer("GIT_URL", server.URL+"/fleet.git", "NAME", name)}
	f.Repository, err = gitserver.Create(filepath.Join(dir, "fleet.git"), t.TempDir())
	check(t, err)
	for _, folder := range folders {
		check(t, os.CopyFS(f.WorkTree, os.DirFS("testdata/limits/"+folder)))
	}
	check(t, filepath.WalkDir(f.WorkTree, func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) != ".yaml" {
			return err
		}
		content, err := os.ReadFile(path)
		check(t, err)
		return os.WriteFile(path, []byte(f.fill.Replace(string(content))), 0o600)
	}))
	_, err = f.Commit("Bootstrap")
	check(t, err)
	return f
}

func (f *fleet) apply(manifests string) {
	env.KubectlWithInput(f.t, f.fill.Replace(manifests), "apply", "-f", "-")
}

func (f *fleet) push(message string) {
	revision, err := f.Commit(message)
	check(f.t, err)
	env.Kubectl(f.t, "-n", f.fill.Replace("NAME-flux"), "annotate", "--overwrite", "gitrepository/fleet", fmt.Sprint("fairlead.dev/reconcile=", revision))
}

func (f *fleet) bootstrap() {
	f.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: NAME-flux}}
---
{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: fleet, namespace: NAME-flux}, spec: {interval: 1h, url: "GIT_URL"}}
---
{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: root, namespace: NAME-flux},
  spec: {compatibility: Flux, interval: 1h, path: cluster, prune: true, sourceRef: {kind: GitRepository, name: fleet}}}`)
}

// await waits until the conditions of an object, such as "NAME-team Kustomization/app", have a text.
func (f *fleet) await(object, want string) {
	f.t.Helper()
	namespace, ref, _ := strings.Cut(f.fill.Replace(object), " ")
	awaitConditions(f.t, namespace, ref, f.fill.Replace(want))
}

// awaitConditions waits until an object's conditions, each as "<type>=<status> <message>; ", have a text.
func awaitConditions(t *testing.T, namespace, ref, want string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		live := env.SpaceIn(t, namespace).Find(ref)
		if live == nil {
			return fmt.Errorf("%s does not exist in %s", ref, namespace)
		}
		conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
		var got strings.Builder
		for _, entry := range conditions {
			c, _ := entry.(object)
			fmt.Fprintf(&got, "%s=%s %s; ", c["type"], c["status"], c["message"])
		}
		if !strings.Contains(got.String(), want) {
			return fmt.Errorf("%s in %s has %q, without %q", ref, namespace, got.String(), want)
		}
		return nil
	})
}

const (
	asDefault    = `User "system:serviceaccount:NAME-team:default" cannot`
	crossesOver  = "cross-namespace references are turned off, as under Flux"
	nativeSource = `{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: fleet, namespace: %s}, spec: {interval: 1h, url: "GIT_URL"}}`
	nativeApp    = `{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: %s, namespace: %s},
  spec: {interval: 1h, path: %s, prune: true, sourceRef: {kind: GitRepository, name: fleet}}}`
)

// wantTenantConfined also fails if the tenant's ClusterRole was there for a moment, since nothing would have removed it.
func (f *fleet) wantTenantConfined() {
	f.t.Helper()
	f.await("NAME-team Kustomization/greedy", asDefault)
	f.await("NAME-team HelmRelease/greedy", asDefault)
	f.await("NAME-team Kustomization/team", "Confined=True --default-service-account=default")
	if made := env.Kubectl(f.t, "get", "clusterroles", "-l", f.fill.Replace("made-by=NAME-team"), "-o", "name"); made != "" {
		f.t.Fatalf("the tenant made %s", made)
	}
}

func (f *fleet) wantDefaultAccountWithAKubeconfig() {
	path, err := env.Kubeconfig("admin", "system:masters")
	check(f.t, err)
	config, err := clientcmd.LoadFromFile(path)
	check(f.t, err)
	check(f.t, clientcmdapi.FlattenConfig(config))
	text, err := clientcmd.Write(*config)
	check(f.t, err)
	env.Kubectl(f.t, "-n", f.fill.Replace("NAME-team"), "create", "secret", "generic", "admin", "--from-literal=value="+string(text))
	f.apply(strings.Replace(fmt.Sprintf(nativeApp, "remote", "NAME-team", "greedy"), "spec: {", "spec: {kubeConfig: {secretRef: {name: admin}}, ", 1))
	f.await("NAME-team Kustomization/remote", asDefault)
}

func TestARepositoryWithoutLimitsWaitsForNoSibling(t *testing.T) {
	install(t, settings{manifests: defaultInstall})
	f := startFleet(t, "ordinary", "ordinary")
	f.bootstrap()
	f.await("NAME-shop Kustomization/shop", "Ready=True")
	f.await("NAME-flux Kustomization/apps", "Ready=True")
}

func TestFlagsFromAnotherNamespaceConfineTenants(t *testing.T) {
	installForTenants(t)
	f := startFleet(t, "elsewhere", "common", "sibling", "elsewhere")
	check(t, f.Remove("cluster/platform.yaml"))
	_, err := f.Commit("Rearrange the platform")
	check(t, err)
	f.bootstrap()
	f.wantTenantConfined()
	f.await("NAME-flux Kustomization/root", "Ready=True")
}

func TestAChartSetsUpNoTenantBeforeFluxsChart(t *testing.T) {
	installForTenants(t)
	f := startFleet(t, "late", "common", "chart")
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(f.WorkTree, name))
		check(t, err)
		return string(text)
	}
	// Only its values give Flux's chart away, and it has none to release yet.
	check(t, f.Write(map[string]string{
		"charts/tenants/Chart.yaml":          "{apiVersion: v2, name: tenants, version: 1.0.0}",
		"charts/tenants/templates/team.yaml": read("tenants/team.yaml"),
		"cluster/kustomization.yaml":         "resources: [releases.yaml]",
		"cluster/releases.yaml":              strings.NewReplacer("flux2", "engine", "unsafe", "tenants").Replace(read("cluster/releases.yaml")),
	}))
	_, err := f.Commit("Rearrange the platform")
	check(t, err)
	f.bootstrap()
	f.await("NAME-flux HelmRelease/tenants", "HelmRelease/NAME-flux/engine has not been released yet")
	check(t, os.Rename(filepath.Join(f.WorkTree, "charts/flux2"), filepath.Join(f.WorkTree, "charts/engine")))
	f.push("Add Flux's chart")
	f.wantTenantConfined()
}

func TestARunningFluxConfinesTenantsHoweverFairleadWasInstalled(t *testing.T) {
	for _, order := range []string{"before", "after"} {
		t.Run("Flux comes "+order, func(t *testing.T) {
			f := startFleet(t, order, "common")
			t.Cleanup(func() { env.Kubectl(t, "-n", order+"-flux", "delete", "deployment", "kustomize-controller") })
			if order == "after" {
				installForTenants(t)
			}
			f.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: NAME-flux}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NAME-flux},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: flux, namespace: NAME-flux}]}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: kustomize-controller, namespace: NAME-flux, labels: {app.kubernetes.io/part-of: flux}},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
    spec: {serviceAccountName: flux, containers: [{name: manager, image: mirror/kc, args: [--default-service-account=default]}]}}}}`)
			if order == "before" {
				installForTenants(t)
			} else {
				env.SpaceIn(t, system).AwaitField("ConfigMap/fairlead-flux-limits", "kind", "ConfigMap")
			}
			f.apply("{apiVersion: v1, kind: Namespace, metadata: {name: NAME-team}}\n---\n" +
				fmt.Sprintf(nativeSource, "NAME-team") + "\n---\n" + fmt.Sprintf(nativeApp, "greedy", "NAME-team", "greedy"))
			f.await("NAME-team Kustomization/greedy", asDefault)
		})
	}
}

func TestFluxsFlagsConfineTenantsOnTheDefaultInstall(t *testing.T) {
	in := installForTenants(t)
	f := startFleet(t, "flags", "common", "sibling")
	f.apply("{apiVersion: v1, kind: Namespace, metadata: {name: native}}\n---\n" +
		fmt.Sprintf(nativeSource, "native") + "\n---\n" + fmt.Sprintf(nativeApp, "app", "native", "native"))
	f.await("native Kustomization/app", "Ready=True")

	// The Kustomization with Flux's Deployments waits for the tenants, so it is too late to confine them.
	f.bootstrap()
	f.wantTenantConfined()
	for _, kind := range []string{"Kustomization", "HelmRelease", "Receiver", "Alert", "ImagePolicy", "ImageUpdateAutomation", "ArtifactGenerator"} {
		f.await("NAME-team "+kind+"/borrower", crossesOver)
	}
	f.wantDefaultAccountWithAKubeconfig()
	f.await("NAME-team Kustomization/ruler", "recording Flux's limits on tenants")
	for _, platform := range []string{"root", "tenants", "flux"} {
		f.await("NAME-flux Kustomization/"+platform, "Ready=True")
	}
	f.apply(fmt.Sprintf(nativeApp, "app", "native", "native/more"))
	f.await("native Kustomization/app", "Ready=True")
	env.SpaceIn(t, "").AwaitField("ClusterRole/native-more", "kind", "ClusterRole")

	check(t, f.Write(map[string]string{"tenants/second.yaml": `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
  metadata: {name: second, namespace: native}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`}))
	f.push("Put a tenant beside the native app")
	f.await("NAME-flux Kustomization/tenants", "take native out of exemptNamespaces")
	check(t, f.Remove("tenants/second.yaml"))

	// Flux leaves git, the root is suspended, and the controller restarts.
	check(t, f.Write(map[string]string{"flux/components.yaml": f.fill.Replace("{apiVersion: v1, kind: ConfigMap, metadata: {name: gone, namespace: NAME-flux}}")}))
	f.push("Remove Flux")
	env.SpaceIn(t, "flags-flux").AwaitField("ConfigMap/gone", "kind", "ConfigMap")
	env.Kubectl(t, "-n", "flags-flux", "annotate", "kustomization/root", "fairlead.dev/suspend=test")
	check(t, in.processes["kustomize-controller"].Stop())
	f.apply(fmt.Sprintf(nativeApp, "by-hand", "NAME-team", "greedy"))
	check(t, in.start(t, "kustomize-controller", t.TempDir()))
	f.await("NAME-team Kustomization/by-hand", asDefault)
	f.wantTenantConfined()

	env.Kubectl(t, "-n", system, "delete", "configmap", "fairlead-flux-limits")
	for _, kind := range []string{"Receiver", "Alert", "ImagePolicy", "ImageUpdateAutomation", "ArtifactGenerator"} {
		f.await("NAME-team "+kind+"/borrower", "is gone")
	}
	f.await("NAME-team Kustomization/greedy", "is gone")
	f.await("NAME-team HelmRelease/greedy", "is gone")
	f.apply(fmt.Sprintf(nativeApp, "meanwhile", "NAME-team", "greedy"))
	f.await("NAME-team Kustomization/meanwhile", "is gone")
	check(t, in.processes["helm-controller"].Stop())
	f.apply(`{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, metadata: {name: meanwhile, namespace: NAME-team},
  spec: {interval: 1h, chart: {spec: {chart: charts/greedy, sourceRef: {kind: GitRepository, name: fleet}}}}}`)
	check(t, in.start(t, "helm-controller", t.TempDir()))
	f.await("NAME-team HelmRelease/meanwhile", "is gone")
	env.Kubectl(t, "-n", system, "create", "configmap", "fairlead-flux-limits")
	env.SpaceIn(t, "").AwaitField("ClusterRole/flags-greedy", "kind", "ClusterRole")
}

func TestAChartsFlagsAndPoliciesConfineTenants(t *testing.T) {
	installForTenants(t)
	f := startFleet(t, "chart", "common", "chart")
	f.bootstrap()
	f.wantTenantConfined()
	f.await("NAME-flux HelmRelease/flux2", "Ready=True")
	f.await("NAME-flux HelmRelease/unsafe", "paramKind.apiVersion names one of Flux's API groups")
}

func TestAdmissionPoliciesForFluxCoverFairlead(t *testing.T) {
	installForTenants(t)
	f := startFleet(t, "policy", "common", "policy")
	f.bootstrap()
	f.await("NAME-flux Kustomization/root", "Ready=True")
	const release = `{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, metadata: {name: app, namespace: policy-team},
  spec: {interval: 1h, chartRef: {kind: OCIRepository, name: chart}, serviceAccountName: "%s"}}`
	kubeconfig, err := env.Kubeconfig("admin", "system:masters")
	check(t, err)
	create := func(account string, options ...string) error {
		cmd := exec.CommandContext(t.Context(), "kubectl", append(options, "--kubeconfig", kubeconfig, "create", "--dry-run=server", "-f", "-")...)
		cmd.Stdin = strings.NewReader(fmt.Sprintf(release, account))
		if output, err := cmd.CombinedOutput(); err != nil {
			return errors.New(string(output))
		}
		return nil
	}
	testenv.Eventually(t, func() error {
		if err := create(""); err == nil || !strings.Contains(err.Error(), "name an account") {
			return fmt.Errorf("a HelmRelease without an account is not refused by the policy: %v", err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
	check(t, create("deployer"))
	check(t, create("", "--as=system:serviceaccount:fairlead-system:kustomize-controller"))

	// Nor has the root recorded the tenant's flags for it.
	f.await("NAME-flux Kustomization/ruler", "Ready=False recording Flux's limits on tenants")

	check(t, f.Write(map[string]string{"cluster/unsafe.yaml": `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy,
  metadata: {name: unsafe}, spec: {paramKind: {apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository}}}`}))
	f.push("Add a policy that cannot be carried over")
	f.await("NAME-flux Kustomization/root", "Ready=False cluster/unsafe.yaml: ValidatingAdmissionPolicy/unsafe: it would not hold")
}
