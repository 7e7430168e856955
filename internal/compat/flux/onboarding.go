package flux

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/manifest"
)

func isRoleBinding(id manifest.ID) bool {
	return id.Group == rbacv1.GroupName && id.Kind == "RoleBinding"
}

// Onboarding returns the objects by which an app in the namespace home may hand another to a tenant: RoleBindings
// that may let someone write apps, the apps beside them, and Kustomizations that have a source of their own there.
// withAccounts says that one of them names a ServiceAccount, as it takes to deploy anything under Flux's default account.
func Onboarding(objects []manifest.Object, home string) (ids []manifest.ID, withAccounts bool) {
	harmless := map[manifest.ID]bool{}
	for _, obj := range objects {
		if isRole(obj.ID) && !mayCoverApps(obj.Content()) {
			harmless[roleID(obj.Kind, obj.Namespace, obj.Name)] = true
		}
	}
	bound := map[string]bool{}
	for _, obj := range objects {
		// Many charts bind one of the built-in Roles of kube-system.
		if !isRoleBinding(obj.ID) || obj.Namespace == home || obj.Namespace == metav1.NamespaceSystem {
			continue
		}
		binding := obj.Content()
		if kind, _, _ := unstructured.NestedString(binding.Object, "roleRef", "kind"); !harmless[roleID(kind, obj.Namespace, roleOf(binding))] {
			ids, bound[obj.Namespace], withAccounts = append(ids, obj.ID), true, withAccounts || len(accountsOf(binding)) > 0
		}
	}
	for _, obj := range objects {
		if obj.Namespace == home || !IsApp(obj.ID) {
			continue
		}
		content := obj.Content().Object
		source, _, _ := unstructured.NestedString(content, "spec", "sourceRef", "namespace")
		if bound[obj.Namespace] || obj.Kind == kustomizev1.KustomizationKind && cmp.Or(source, obj.Namespace) == obj.Namespace {
			account, _, _ := unstructured.NestedString(content, "spec", "serviceAccountName")
			ids, withAccounts = append(ids, obj.ID), withAccounts || account != ""
		}
	}
	return ids, withAccounts
}

func roleID(kind, namespace, name string) manifest.ID {
	if kind == "ClusterRole" {
		namespace = ""
	}
	return manifest.ID{Kind: kind, Namespace: namespace, Name: name}
}

// mayCoverApps takes a translated role.
func mayCoverApps(role *unstructured.Unstructured) bool {
	return role.Object["aggregationRule"] != nil || slices.ContainsFunc(mapsAt(role.Object, "rules"), func(rule map[string]any) bool {
		return slices.ContainsFunc(textsOf(listOf(rule["apiGroups"])), func(group string) bool {
			return group == "*" || group == rbacv1.GroupName || core.IsFairleadGroup(group)
		})
	})
}

// ClusterAdmins returns the ServiceAccounts that objects make cluster-admin, and so no tenants.
func ClusterAdmins(objects []manifest.Object) (accounts []manifest.ID) {
	for _, obj := range objects {
		if obj.Group == rbacv1.GroupName && obj.Kind == "ClusterRoleBinding" && roleOf(obj.Content()) == "cluster-admin" {
			accounts = append(accounts, accountsOf(obj.Content())...)
		}
	}
	return accounts
}

// MayInstall reports whether a HelmRelease goes by the name of a chart that installs Flux, or has such a chart's values.
func MayInstall(release *unstructured.Unstructured) bool {
	chart, _, _ := unstructured.NestedString(release.Object, "spec", "chart", "spec", "chart")
	source, _, _ := unstructured.NestedString(release.Object, "spec", "chartRef", "name")
	spec, _ := json.Marshal(release.Object["spec"]) // It was read from JSON.
	return valuesPattern.Match(spec) || slices.ContainsFunc([]string{release.GetName(), path.Base(chart), source}, func(name string) bool {
		return name == "flux" || name == "flux2" || name == "flux-instance"
	})
}

// The text of Flux's own CRDs speaks of "the --default-service-account flag", and links to "fluxcd/flux2/pull".
const flagsPattern = `no-cross-namespace-refs|default-service-account(\S|\s*\n| [^f])|watch-all-namespaces=f`

var (
	valuesPattern = regexp.MustCompile(flagsPattern + `|"multitenant":true|"multitenancy":\{[^{}]*"enabled":true|"watchAllNamespaces":false`)
	limitsPattern = regexp.MustCompile(flagsPattern + `|multitenan(t|cy)"?:|flux2([^\w/-]|$)|flux-instance|fairlead-flux-limits`)
)

// MentionsLimits reports whether a file that cannot be built might hold limits.
func MentionsLimits(text []byte) bool { return limitsPattern.Match(text) }
