package depgraph

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// resources lists the kinds that the graph spans.
var resources = map[string]schema.GroupVersionResource{
	kustomizev1.KustomizationKind: kustomizev1.GroupVersion.WithResource("kustomizations"),
	helmv1.HelmReleaseKind:        helmv1.GroupVersion.WithResource("helmreleases"),
}

// Spans reports whether objects of a kind are nodes of the graph.
func Spans(kind schema.GroupKind) bool {
	resource, found := resources[kind.Kind]
	return found && resource.Group == kind.Group
}

// Ref names a node.
type Ref struct {
	Kind, Namespace, Name string
}

func (r Ref) String() string { return r.Kind + "/" + r.Namespace + "/" + r.Name }

// Resolve fills in what a dependency of r leaves out.
func (r Ref) Resolve(dependency core.Dependency) Ref {
	return Ref{Kind: cmp.Or(dependency.Kind, r.Kind), Namespace: cmp.Or(dependency.Namespace, r.Namespace), Name: dependency.Name}
}

// Node is one Kustomization or HelmRelease. It is shared: do not edit it.
type Node struct {
	Ref
	DependsOn   []Ref
	Terminating bool
	Suspended   bool

	// notReady is empty if the node is Ready for its current generation.
	notReady string
	source   sources.Ref
	// revision and digest identify the artifact that was last applied and healthy.
	revision, digest string
	json             []byte
	// version is the resourceVersion.
	version string

	// ordered are the dependencies that have no readyExpr.
	ordered []Ref
	// inputs are the ConfigMaps and Secrets of its settings, and readySettings the SettingsID that it was last Ready with.
	inputs        []Ref
	readySettings string
	// parent has applied the node. It has no name if nobody has.
	parent Ref
	// unobserved says that the health of its objects is unknown.
	unobserved bool
	// waitsFor lists the nodes that may have to be Ready before this one can be: its dependencies, and those whose health it checks.
	waitsFor func() []Ref
}

// Decode reads the whole object into a typed one or a map.
func (n *Node) Decode(into any) error { return kjson.Unmarshal(n.json, into) }

// nodeFields are the fields that the graph reads, of either kind.
type nodeFields struct {
	Spec struct {
		DependsOn []core.Dependency `json:"dependsOn"`
		SourceRef sources.Ref       `json:"sourceRef"`
		ChartRef  sources.Ref       `json:"chartRef"`
		Chart     struct {
			Spec struct {
				SourceRef sources.Ref `json:"sourceRef"`
			} `json:"spec"`
		} `json:"chart"`
		ValuesFrom []Ref `json:"valuesFrom"`
		PostBuild  struct {
			SubstituteFrom []Ref `json:"substituteFrom"`
		} `json:"postBuild"`
	} `json:"spec"`
	Status struct {
		core.LifecycleStatus
		LastAppliedRevision       string `json:"lastAppliedRevision"`
		LastAppliedSourceRevision string `json:"lastAppliedSourceRevision"`
		LastAppliedArtifactDigest string `json:"lastAppliedArtifactDigest"`
		ReadySettings             string `json:"readySettings"`
	} `json:"status"`
}

func project(obj *unstructured.Unstructured) *Node {
	obj.SetManagedFields(nil)
	node := &Node{
		Ref:         Ref{Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()},
		Terminating: obj.GetDeletionTimestamp() != nil,
		version:     obj.GetResourceVersion(),
		parent:      parentOf(obj),
	}
	node.waitsFor = sync.OnceValue(node.listAwaited)
	var fields nodeFields
	var err error
	if node.json, err = json.Marshal(obj.Object); err == nil {
		err = json.Unmarshal(node.json, &fields)
	}
	if err != nil {
		node.notReady = "cannot be read: " + err.Error()
		return node
	}
	for _, dependency := range fields.Spec.DependsOn {
		node.DependsOn = append(node.DependsOn, node.Resolve(dependency))
		if dependency.ReadyExpr == "" {
			node.ordered = append(node.ordered, node.Resolve(dependency))
		}
	}
	for _, input := range slices.Concat(fields.Spec.ValuesFrom, fields.Spec.PostBuild.SubstituteFrom) {
		node.inputs = append(node.inputs, Ref{Kind: cmp.Or(input.Kind, "ConfigMap"), Namespace: node.Namespace, Name: input.Name})
	}
	node.readySettings = fields.Status.ReadySettings
	healthy := apimeta.FindStatusCondition(fields.Status.Conditions, meta.HealthyCondition)
	node.unobserved = healthy != nil && healthy.Reason == core.UnobservedReason
	node.source = cmp.Or(fields.Spec.SourceRef, fields.Spec.ChartRef, fields.Spec.Chart.Spec.SourceRef)
	node.source.Namespace = cmp.Or(node.source.Namespace, node.Namespace)
	node.revision, node.digest = cmp.Or(fields.Status.LastAppliedRevision, fields.Status.LastAppliedSourceRevision), fields.Status.LastAppliedArtifactDigest
	node.Suspended = apimeta.IsStatusConditionTrue(fields.Status.Conditions, core.SuspendedCondition)

	ready := apimeta.FindStatusCondition(fields.Status.Conditions, meta.ReadyCondition)
	switch {
	case node.Terminating:
		node.notReady = "is being deleted"
	// The cause is left out, so that a long chain is not rewritten at each step of its first link.
	case ready == nil || ready.Status != metav1.ConditionTrue || fields.Status.ObservedGeneration != obj.GetGeneration():
		node.notReady = "is not ready"
	}
	return node
}

func parentOf(obj *unstructured.Unstructured) Ref {
	if owner := tracker.HelmReleaseLabels.OwnerIn(obj.GetLabels()); owner.Name != "" {
		return Ref{Kind: helmv1.HelmReleaseKind, Namespace: owner.Namespace, Name: owner.Name}
	}
	owner := tracker.KustomizationLabels.OwnerIn(obj.GetLabels())
	return Ref{Kind: kustomizev1.KustomizationKind, Namespace: owner.Namespace, Name: owner.Name}
}

func (n *Node) listAwaited() []Ref {
	var fields struct {
		Spec struct {
			Wait            bool                   `json:"wait"`
			HealthChecks    []core.ObjectReference `json:"healthChecks"`
			TargetNamespace string                 `json:"targetNamespace"`
		} `json:"spec"`
		Status struct {
			Inventory core.Inventory `json:"inventory"`
			// Rollout is set where there can be waves, hooks and rollbacks, which wait for health too.
			Rollout *struct{} `json:"rollout"`
		} `json:"status"`
	}
	awaited := slices.Clone(n.ordered)
	if n.Decode(&fields) != nil || fields.Status.Inventory.Cluster != nil {
		return awaited
	}
	for _, check := range fields.Spec.HealthChecks {
		if _, isNode := resources[check.Kind]; isNode {
			awaited = append(awaited, Ref{Kind: check.Kind, Namespace: cmp.Or(check.Namespace, fields.Spec.TargetNamespace, n.Namespace), Name: check.Name})
		}
	}
	if n.Kind != helmv1.HelmReleaseKind && !fields.Spec.Wait && fields.Status.Rollout == nil {
		return awaited
	}
	for _, entry := range fields.Status.Inventory.Entries {
		if id, err := manifest.ParseID(entry.ID); err == nil && Spans(id.GroupKind()) {
			awaited = append(awaited, Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
		}
	}
	return awaited
}

func (n *Node) hasApplied(artifact core.Artifact) bool {
	return n.revision == artifact.Revision && (n.digest == "" || artifact.Digest == "" || n.digest == artifact.Digest)
}

func (n *Node) dependsOn(ref Ref) bool { return slices.Contains(n.DependsOn, ref) }
