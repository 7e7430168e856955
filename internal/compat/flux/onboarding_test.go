package flux_test

import (
	"testing"

	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

func TestWhatSetsUpATenant(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io/v1 "
	binding := func(namespace, kind, role string) manifest.Object {
		return object(t, rbac+"RoleBinding", "metadata: {name: b, namespace: "+namespace+"}, roleRef: {kind: "+kind+", name: "+role+"}, "+
			"subjects: [{kind: ServiceAccount, name: a}]")
	}
	role := func(group string) manifest.Object {
		return object(t, rbac+"Role", "metadata: {name: r, namespace: team}, rules: [{apiGroups: ['"+group+"']}]")
	}
	app := object(t, "kustomize.fairlead.dev/v1 Kustomization", "metadata: {name: app, namespace: team}, spec: {sourceRef: {name: own}}")
	for _, c := range []struct {
		reason       string
		objects      []manifest.Object
		want         int
		withAccounts bool
	}{
		{"An unknown role may allow anything.", []manifest.Object{binding("team", "ClusterRole", "admin"), app}, 2, true},
		{"A role for apps counts.", []manifest.Object{role("helm.fairlead.dev"), binding("team", "Role", "r")}, 1, true},
		{"So does a wildcard.", []manifest.Object{role("*"), binding("team", "Role", "r")}, 1, true},
		{"A workload's role does not.", []manifest.Object{role("apps"), binding("team", "Role", "r")}, 0, false},
		{"A Role does not speak for a ClusterRole.", []manifest.Object{role("apps"), binding("team", "ClusterRole", "r")}, 1, true},
		{"Nobody is a tenant in kube-system.", []manifest.Object{binding("kube-system", "Role", "reader")}, 0, false},
		{"A source of its own may be a tenant's.", []manifest.Object{app}, 1, false},
	} {
		if ids, withAccounts := flux.Onboarding(c.objects, "flux-system"); len(ids) != c.want || withAccounts != c.withAccounts {
			t.Errorf("%s Got %v, %t.", c.reason, ids, withAccounts)
		}
	}
}

func TestWhatSuggestsLimits(t *testing.T) {
	for text, want := range map[string]bool{
		"value: --default-service-account=default":     true,
		"- --default-service-account\n- default":       true,
		"chart: flux2\n":                               true,
		"multitenant: true":                            true,
		"If the --default-service-account flag is set": false,
		"as of fluxcd/flux2/pull/2092":                 false,
		"- --watch-all-namespaces=true":                false,
	} {
		if got := flux.MentionsLimits([]byte(text)); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
	for values, want := range map[string]bool{
		"{flux2: {multitenancy: {enabled: true}}}":   true,
		"{instance: {cluster: {multitenant: true}}}": true,
		"{multitenancy: {enabled: false}}":           false,
		"{multitenancy_enabled: true}":               false,
	} {
		if got := flux.MayInstall(object(t, "helm.fairlead.dev/v1 HelmRelease", spec("values: "+values)).Content()); got != want {
			t.Errorf("%s: got %t", values, got)
		}
	}
}
