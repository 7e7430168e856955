package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

// expectation returns what is wrong with a Kustomization, or nil.
type expectation = testenv.Expectation[*kustomizev1.Kustomization]

// await waits until all expectations hold at once, and returns the object as it was then.
func (p *project) await(name string, expectations ...expectation) *kustomizev1.Kustomization {
	p.t.Helper()
	return testenv.Await(p.Space, name, expectations...)
}

// applied expects the newest revision to be applied and Ready.
func (p *project) applied(ks *kustomizev1.Kustomization) error {
	if ks.Status.LastAppliedRevision != p.revision {
		return fmt.Errorf("has not applied %s", p.revision)
	}
	return ready(ks)
}

var ready = condition(meta.ReadyCondition, metav1.ConditionTrue, "")

func failing(reason string, fragments ...string) expectation {
	return condition(meta.ReadyCondition, metav1.ConditionFalse, reason, fragments...)
}

func progressing(fragments ...string) expectation {
	return condition(meta.ReadyCondition, metav1.ConditionUnknown, meta.ProgressingReason, fragments...)
}

var synced = condition(core.SyncedCondition, metav1.ConditionTrue, "")

func outOfSync(reason string, fragments ...string) expectation {
	return condition(core.SyncedCondition, metav1.ConditionFalse, reason, fragments...)
}

var healthy = condition(meta.HealthyCondition, metav1.ConditionTrue, "")

func degraded(fragments ...string) expectation {
	return condition(meta.HealthyCondition, metav1.ConditionFalse, string(core.Degraded), fragments...)
}

func suspended(fragments ...string) expectation {
	return condition(core.SuspendedCondition, metav1.ConditionTrue, "", fragments...)
}

var condition = testenv.Condition[*kustomizev1.Kustomization]

// reconcileNow asks for a full pass and waits for it. What has not happened by then is not going to.
func (p *project) reconcileNow(name string) *kustomizev1.Kustomization {
	p.t.Helper()
	token := time.Now().Format(time.RFC3339Nano)
	p.Annotate("Kustomization/"+name, core.ReconcileAnnotation, token)
	return p.await(name, func(ks *kustomizev1.Kustomization) error {
		if ks.Status.LastHandledReconcileAt != token {
			return errors.New("has not handled the request")
		}
		return nil
	})
}

// requests returns what the controller has asked of the server in the project's namespace, watches aside.
func (p *project) requests() []testenv.Request {
	return env.RequestsIn(p.ns, func(request testenv.Request) bool {
		return request.User == controllerUser && request.Verb != "watch"
	})
}

func (p *project) kustomizations(ctx context.Context) []kustomizev1.Kustomization {
	var list kustomizev1.KustomizationList
	check(p.t, env.Client.List(ctx, &list, client.InNamespace(p.ns)))
	return list.Items
}
