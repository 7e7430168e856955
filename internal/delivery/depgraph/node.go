package depgraph

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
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
	} `json:"spec"`
	Status struct {
		core.LifecycleStatus
		LastAppliedRevision       string `json:"lastAppliedRevision"`
		LastAppliedSourceRevision string `json:"lastAppliedSourceRevision"`
		LastAppliedArtifactDigest string `json:"lastAppliedArtifactDigest"`
	} `json:"status"`
}

func project(obj *unstructured.Unstructured) *Node {
	obj.SetManagedFields(nil)
	node := &Node{
		Ref:         Ref{Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()},
		Terminating: obj.GetDeletionTimestamp() != nil,
	}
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
	}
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

func (n *Node) hasApplied(artifact core.Artifact) bool {
	return n.revision == artifact.Revision && (n.digest == "" || artifact.Digest == "" || n.digest == artifact.Digest)
}

func (n *Node) dependsOn(ref Ref) bool { return slices.Contains(n.DependsOn, ref) }
