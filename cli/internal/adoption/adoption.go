// Package adoption takes a cluster over from a running Flux, and hands it back. All that it knows of its
// progress is in annotations, so it can be interrupted at any write and run again.
package adoption

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
)

// Step is one stage. Advance does what it can and names what it still waits for; it is called until that is nothing.
type Step struct {
	// Done is empty for a stage that is not worth a line.
	Doing, Done string
	Advance     func(context.Context) (pending string, err error)
}

// Adoption is one run against one cluster.
type Adoption struct {
	// FluxStopped says that Flux's controllers do not run, so none will confirm a suspension.
	FluxStopped bool

	own       *cluster.Target
	connector *cluster.Connector
	refs      *refs.Reader
	watches   *watch.Subscriber
	// kinds are Flux's and Fairlead's, as far as the cluster serves them.
	kinds map[schema.GroupKind]schema.GroupVersionResource

	trial Report
	// mayUpgrade holds the HelmReleases whose upgrade would come as no surprise after the trial.
	mayUpgrade map[manifest.ID]bool
}

// New connects as the user. The Adoption has to be closed.
func New(ctx context.Context, config *rest.Config) (*Adoption, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	clients, err := watch.NewClients(config)
	if err != nil {
		return nil, err
	}
	a := &Adoption{refs: refs.NewReader(clients), watches: watch.NewSubscriber(func(time.Duration) {}), mayUpgrade: map[manifest.ID]bool{}}
	if a.connector, err = cluster.NewConnector(config, a.refs, tracker.OwnerLabels{}, cluster.Tenancy{}); err != nil {
		return nil, err
	}
	if a.own, err = a.connector.Connect(ctx, a.watches, cluster.Access{}); err == nil {
		a.kinds, err = findKinds(a.own.Discovery)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Close ends the watches.
func (a *Adoption) Close() { a.watches.Release() }

// Refusal lists why nothing may be handed over, or back.
type Refusal []string

func (r Refusal) Error() string { return strings.Join(r, "; ") }

func refuse(causes []string) error {
	if len(causes) == 0 {
		return nil
	}
	return Refusal(causes)
}

// step makes a Step of work on a fresh census. An object that has changed meanwhile is looked at again.
func (a *Adoption) step(doing, done string, work func(context.Context, *census) (string, error)) Step {
	return Step{doing, done, func(ctx context.Context) (string, error) {
		c, err := a.takeCensus(ctx)
		if err != nil {
			return "", err
		}
		pending, err := work(ctx, c)
		if apierrors.IsConflict(err) {
			return "an object has just changed", nil
		}
		return pending, err
	}}
}

// twice repeats work until it has nothing to wait for twice in a row. A census is no snapshot: a parent can
// write a child after that was listed, and confirm its own suspension before it is listed itself.
func twice(work func(context.Context, *census) (string, error)) func(context.Context, *census) (string, error) {
	quiet := false
	return func(ctx context.Context, c *census) (string, error) {
		pending, err := work(ctx, c)
		wasQuiet := quiet
		if quiet = pending == "" && err == nil; quiet && !wasQuiet {
			return "checking once more", nil
		}
		return pending, err
	}
}

// targetOf connects to the cluster that a Kustomization or HelmRelease applies to.
func (a *Adoption) targetOf(ctx context.Context, app *unstructured.Unstructured) (*cluster.Target, error) {
	var spec struct {
		KubeConfig         *core.KubeConfig `json:"kubeConfig"`
		ServiceAccountName string           `json:"serviceAccountName"`
	}
	if err := decode(app, &spec, "spec"); err != nil || spec.KubeConfig == nil {
		return a.own, err
	}
	return a.connector.Connect(ctx, a.watches, cluster.Access{Namespace: app.GetNamespace(), ServiceAccountName: spec.ServiceAccountName, KubeConfig: spec.KubeConfig})
}

func (a *Adoption) endpoint(obj *unstructured.Unstructured) dynamic.ResourceInterface {
	return a.own.Client.Resource(a.kinds[obj.GroupVersionKind().GroupKind()]).Namespace(obj.GetNamespace())
}

// fields is a merge patch, in which nil removes.
type fields = map[string]any

func annotating(annotations fields) fields {
	return fields{"metadata": fields{"annotations": annotations}}
}

// patch changes an object that is still as it was read, and updates obj to the server's answer.
func (a *Adoption) patch(ctx context.Context, obj *unstructured.Unstructured, change fields, subresource ...string) error {
	return patchAs(ctx, a.endpoint(obj), session.FieldManager, obj, change, subresource...)
}

func patchAs(ctx context.Context, endpoint dynamic.ResourceInterface, manager string, obj *unstructured.Unstructured, change fields, subresource ...string) error {
	if err := unstructured.SetNestedField(change, obj.GetResourceVersion(), "metadata", "resourceVersion"); err != nil {
		return err
	}
	body, err := json.Marshal(change)
	if err != nil {
		return err
	}
	answer, err := endpoint.Patch(ctx, obj.GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager}, subresource...)
	if err != nil {
		return fmt.Errorf("writing %s: %w", manifest.IDOf(obj), withoutValues(err))
	}
	*obj = *answer
	return nil
}

// withoutValues keeps the server from quoting what may be a substituted secret.
func withoutValues(err error) error {
	status, isStatus := err.(apierrors.APIStatus)
	if !isStatus || !apierrors.IsInvalid(err) || status.Status().Details == nil {
		return err
	}
	var causes []string
	for _, cause := range status.Status().Details.Causes {
		if cause.Field == "" {
			// An admission policy's own words.
			return err
		}
		causes = append(causes, fmt.Sprintf("%s (%s)", cause.Field, cause.Type))
	}
	return fmt.Errorf("the server refuses %s", strings.Join(causes, ", "))
}

func decode(obj *unstructured.Unstructured, into any, path ...string) error {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	content, _ := value.(map[string]any)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, into)
}

func text(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}
