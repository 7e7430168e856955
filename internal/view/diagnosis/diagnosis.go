// Package diagnosis follows an object's chain from its source down to its pods, and finds the layer that fails.
package diagnosis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/view/model"
)

// Link is one thing that was looked at.
type Link struct {
	Layer   string    `json:"layer"`
	Object  model.Ref `json:"object"`
	OK      bool      `json:"ok"`
	Message string    `json:"message,omitempty"`
}

// Report is a chain that ends at the cause, if there is one.
type Report struct {
	Object model.Ref `json:"object"`
	Chain  []Link    `json:"chain"`
	// Layer and Advice are empty if nothing is wrong.
	Layer  string `json:"layer,omitempty"`
	Advice string `json:"advice,omitempty"`
	// Phase is set if the object's rollout is under way, has failed or was rolled back, wherever the chain ends.
	Phase core.Phase `json:"phase,omitempty"`
}

type inquiry struct {
	Report
	objects *model.Client
	reader  client.Reader
	seen    map[model.Ref]bool
}

// Diagnose examines one of Fairlead's objects.
func Diagnose(ctx context.Context, objects *model.Client, reader client.Reader, ref model.Ref) (Report, error) {
	q := &inquiry{Report: Report{Object: ref}, objects: objects, reader: reader, seen: map[model.Ref]bool{}}
	err := q.examine(ctx, "source", ref)
	return q.Report, err
}

func (q *inquiry) note(link Link) {
	if !slices.Contains(q.Chain, link) {
		q.Chain = append(q.Chain, link)
	}
}

func (q *inquiry) blame(layer string, ref model.Ref, message, advice string) {
	q.note(Link{Layer: layer, Object: ref, Message: message})
	q.Layer, q.Advice = layer, advice
}

func (q *inquiry) solved() bool { return q.Layer != "" }

// examine looks at an object that its referrer needs as layer.
func (q *inquiry) examine(ctx context.Context, layer string, ref model.Ref) error {
	if q.seen[ref] {
		return nil
	}
	q.seen[ref] = true
	obj, err := q.objects.Get(ctx, ref)
	switch {
	case apierrors.IsNotFound(err):
		q.blame(layer, ref, "it does not exist", "Create it, or correct the reference to it.")
		return nil
	case apierrors.IsForbidden(err):
		q.note(Link{Layer: layer, Object: ref, Message: "you may not read it"})
		return nil
	case err != nil:
		return err
	}
	summary, status := model.Summarize(obj), model.StatusOf(obj)
	if ref == q.Object && summary.HasUnfinishedRollout() {
		q.Phase = summary.Phase
	}
	switch {
	case summary.Suspension != "" && (ref == q.Object || ref.IsApp() || summary.Ready != metav1.ConditionTrue):
		q.blameSuspension(summary)
	case summary.Suspension != "":
		// Its last artifact is still served, so something further down may matter more.
		q.note(Link{Layer: "suspension", Object: ref, Message: summary.Suspension})
	case status.ObservedGeneration < obj.GetGeneration() && !summary.ThirdParty:
		q.blame("controller", ref, "its controller has not handled the latest change", `If that lasts, see whether the controller runs: fairlead check`)
	case ref.IsApp():
		return q.examineApp(ctx, obj, summary, status)
	default:
		return q.examineSource(ctx, summary)
	}
	return nil
}

func (q *inquiry) blameSuspension(summary model.Summary) {
	q.blame("suspension", summary.Ref, summary.Suspension, "When that is over: "+Command("resume", summary.Ref))
}

func (q *inquiry) examineSource(ctx context.Context, summary model.Summary) error {
	for _, source := range summary.Sources() {
		if summary.Reason == core.AccessDeniedReason {
			break
		}
		if err := q.examine(ctx, "source", source); err != nil || q.solved() {
			return err
		}
	}
	if summary.State == model.StateReady {
		q.note(Link{Layer: "source", Object: summary.Ref, OK: true, Message: summary.Revision})
		return nil
	}
	switch {
	case summary.ThirdParty:
		q.blame("source", summary.Ref, summary.Message, "See the controller that publishes it.")
		return nil
	case summary.Kind == "ArtifactGenerator" && summary.Reason != core.AccessDeniedReason:
		q.blame("source", summary.Ref, summary.Message, "Correct its spec or its sources. Its last artifacts stay in use until then.")
		return nil
	}
	advice := cmp.Or(causes[summary.Reason].advice, "Check its address, its reference and that the server can be reached from the cluster.")
	q.blame("source", summary.Ref, summary.Message, advice+" Then: "+Command("reconcile", summary.Ref))
	return nil
}

func (q *inquiry) examineApp(ctx context.Context, obj *unstructured.Unstructured, app model.Summary, status model.Status) error {
	source := SourceOf(obj)
	if source != nil && app.Reason != core.AccessDeniedReason {
		if err := q.examine(ctx, "source", *source); err != nil || q.solved() {
			return err
		}
	}
	if err := q.examineDependencies(ctx, app); err != nil || q.solved() {
		return err
	}
	known := causes[app.Reason]
	if app.Ready != metav1.ConditionTrue && slices.Contains([]string{"source", "dependency", "build", "access"}, known.layer) {
		q.blame(known.layer, app.Ref, app.Message, known.advice)
		return nil
	}
	q.note(Link{Layer: "build", Object: app.Ref, OK: true, Message: app.Path})
	if app.PlanID != "" && app.Health != core.Degraded {
		q.blame("approval", app.Ref, fmt.Sprintf("plan %s waits: %s", app.PlanID, status.Plan.Reason), "Review and approve it: "+Command("approve", app.Ref))
		return nil
	}
	if err := q.examineRollout(ctx, app, status); err != nil || q.solved() || source == nil || app.Ref != q.Object {
		return err
	}
	if live, err := q.objects.Get(ctx, *source); err == nil && model.Summarize(live).Suspension != "" {
		q.blameSuspension(model.Summarize(live))
	}
	return nil
}

func (q *inquiry) examineDependencies(ctx context.Context, app model.Summary) error {
	if app.Reason != meta.DependencyNotReadyReason {
		return nil
	}
	for _, ref := range app.DependsOn {
		if obj, err := q.objects.Get(ctx, ref); err == nil {
			if model.Summarize(obj).State == model.StateReady {
				q.note(Link{Layer: "dependency", Object: ref, OK: true})
				continue
			}
			q.note(Link{Layer: "dependency", Object: ref, Message: "it is not ready, so " + app.Name + " waits"})
		}
		if err := q.examine(ctx, "dependency", ref); err != nil || q.solved() {
			return err
		}
	}
	return nil
}

func (q *inquiry) examineRollout(ctx context.Context, app model.Summary, status model.Status) error {
	known := causes[app.Reason]
	failedToApply := app.State == model.StateFailing && app.Ready == metav1.ConditionFalse && known.layer != "workload"
	if failedToApply {
		q.blame("apply", app.Ref, app.Message, cmp.Or(known.advice, "See what led to it: "+Command("events", app.Ref)))
		// Helm reports a workload that never became ready as a failed install or upgrade.
		if known.layer != "release" {
			return nil
		}
	} else {
		q.note(Link{Layer: "apply", Object: app.Ref, OK: true, Message: app.Revision})
	}
	tree, err := q.objects.Tree(ctx, app.Ref)
	if err != nil {
		return err
	}
	for _, state := range []core.HealthState{core.Degraded, core.Progressing} {
		for _, node := range tree.Children {
			if node.Health == state && !q.seen[node.Ref] {
				return q.examineWorkload(ctx, node)
			}
		}
	}
	synced := apimeta.FindStatusCondition(status.Conditions, core.SyncedCondition)
	switch {
	case failedToApply:
	case app.State != model.StateReady:
		q.blame("workload", app.Ref, app.Message, "See what it consists of: "+Command("tree", app.Ref))
	case app.Sync == core.OutOfSync && synced != nil:
		q.blame("drift", app.Ref, synced.Message, "Commit the live change, or undo it and end any suspension of that object.")
	default:
		q.note(Link{Layer: "workload", Object: app.Ref, OK: true, Message: string(app.Health)})
	}
	return nil
}

func (q *inquiry) examineWorkload(ctx context.Context, node model.Node) error {
	if core.IsFairleadGroup(node.Group) {
		q.blame("workload", node.Ref, "it is not ready", "See why: "+Command("why", node.Ref))
		outer := q.Report
		q.Layer = ""
		err := q.examine(ctx, "workload", node.Ref)
		if !q.solved() {
			q.Layer, q.Advice = outer.Layer, outer.Advice
		}
		return err
	}
	q.blame("workload", node.Ref, node.Message, "See its events: "+describe(node.Ref))
	q.examinePods(ctx, node)
	return nil
}

// examinePods blames the first pod at or below node that is in trouble, and reports whether there is one.
func (q *inquiry) examinePods(ctx context.Context, node model.Node) bool {
	if node.Kind != "Pod" || node.Health == core.Healthy {
		return slices.ContainsFunc(node.Children, func(child model.Node) bool { return q.examinePods(ctx, child) })
	}
	var pod corev1.Pod
	if q.reader.Get(ctx, client.ObjectKey{Namespace: node.Namespace, Name: node.Name}, &pod) != nil {
		return false
	}
	trouble := health.ExplainPod(pod.Status)
	if trouble != "" {
		q.blame("pod", node.Ref, trouble, podAdvice(node.Ref, trouble))
	}
	return trouble != ""
}

// SourceOf returns what an object is made from: for a HelmRelease with a chart of its own, that HelmChart.
func SourceOf(obj *unstructured.Unstructured) *model.Ref {
	chart, _, _ := unstructured.NestedString(obj.Object, "status", "helmChart")
	if namespace, name, found := strings.Cut(chart, "/"); found {
		return &model.Ref{Kind: "HelmChart", Namespace: namespace, Name: name}
	}
	return model.Summarize(obj).Source
}
