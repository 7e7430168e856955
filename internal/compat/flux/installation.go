package flux

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
)

// programs are the names of Flux's images, and of its Deployments.
var programs = []string{
	"source-controller", "kustomize-controller", "helm-controller", "notification-controller",
	"image-reflector-controller", "image-automation-controller", "source-watcher", "flux-operator",
}

// installedKinds are those that an installation of Flux has, other than its CRDs and its Namespace, which holds people's objects.
var installedKinds = []string{
	"/Service", "/ServiceAccount", "/ResourceQuota", "apps/Deployment", "batch/Job", "networking.k8s.io/NetworkPolicy",
	"rbac.authorization.k8s.io/ClusterRole", "rbac.authorization.k8s.io/ClusterRoleBinding",
}

// ownership is the zero value for an object that is no part of Flux.
type ownership struct {
	// skip says why the object is left out.
	skip string
	// needed is true for an account of Flux's that is impersonated, and for what gives it its rights.
	needed bool
}

func partOfFlux(obj manifest.Object, accounts map[manifest.ID]bool) ownership {
	_, crdGroup, _ := strings.Cut(obj.Name, ".")
	switch {
	case obj.Group == "apiextensions.k8s.io" && IsGroup(crdGroup):
		return ownership{skip: "it is one of Flux's CRDs"}
	case obj.Group == OperatorGroup && (obj.Kind == "FluxInstance" || obj.Kind == "FluxReport"):
		return ownership{skip: "it installs Flux"}
	case !slices.Contains(installedKinds, obj.Group+"/"+obj.Kind):
		return ownership{}
	}
	content := obj.Content()
	labels := content.GetLabels()
	switch {
	case RunsFlux(content):
		return ownership{skip: "it runs Flux"}
	case labels[core.PartOfLabel] != "flux" && labels["app.kubernetes.io/name"] != "flux-operator":
		return ownership{}
	case accounts[obj.ID] || empowers(content, accounts):
		return ownership{needed: true}
	}
	return ownership{skip: "it is a part of Flux's installation"}
}

func containersOf(workload *unstructured.Unstructured) []map[string]any {
	return mapsAt(workload.Object, "spec.template.spec.containers")
}

// RunsFlux reports whether a workload has the image of one of Flux's controllers, from any registry.
func RunsFlux(workload *unstructured.Unstructured) bool {
	return slices.ContainsFunc(containersOf(workload), func(container map[string]any) bool {
		image, _, _ := strings.Cut(textOf(container["image"]), "@")
		owner, tagged := path.Split(image)
		name, _, _ := strings.Cut(tagged, ":")
		return strings.HasSuffix(owner, "fluxcd/") && slices.Contains(programs, name)
	})
}

func accountID(namespace, name string) manifest.ID {
	return manifest.ID{Kind: "ServiceAccount", Namespace: namespace, Name: name}
}

// accountsUsedBy returns the ServiceAccounts that Kustomizations and HelmReleases act as.
// In a locked-down Flux, the root acts as kustomize-controller's own.
func accountsUsedBy(objects []manifest.Object) map[manifest.ID]bool {
	accounts := map[manifest.ID]bool{}
	for _, obj := range objects {
		if id, _ := Counterpart(obj.ID); IsApp(id) {
			name, _, _ := unstructured.NestedString(obj.Content().Object, "spec", "serviceAccountName")
			accounts[accountID(obj.Namespace, name)] = true
		}
	}
	return accounts
}

// empowers leaves out the binding to Flux's own role, which is skipped.
func empowers(binding *unstructured.Unstructured, accounts map[manifest.ID]bool) bool {
	return !strings.HasPrefix(roleOf(binding), "crd-controller") &&
		slices.ContainsFunc(accountsOf(binding), func(account manifest.ID) bool { return accounts[account] })
}

func roleOf(binding *unstructured.Unstructured) string {
	role, _, _ := unstructured.NestedString(binding.Object, "roleRef", "name")
	return role
}

// accountsOf returns the ServiceAccounts among a binding's subjects.
func accountsOf(binding *unstructured.Unstructured) (accounts []manifest.ID) {
	for _, subject := range mapsAt(binding.Object, "subjects") {
		if subject["kind"] == "ServiceAccount" {
			accounts = append(accounts, accountID(textOf(subject["namespace"]), textOf(subject["name"])))
		}
	}
	return accounts
}
