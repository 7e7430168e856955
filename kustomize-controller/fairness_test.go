package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

func TestAppsThatHangOnAWebhookHoldUpNobody(t *testing.T) {
	const hanging = 20
	p := newProject(t)
	content := files{"healthy/a.yaml": configMap("a", "1")}
	for i := range hanging {
		content[fmt.Sprintf("slow%d/map.yaml", i)] = configMap(fmt.Sprint("slow", i), "1")
	}
	p.commit(content)
	p.deploy("healthy", "")
	stall := p.StallWrites("slow")
	for i := range hanging {
		p.declare(fmt.Sprint("slow", i), "")
	}
	stall.Await(hanging)

	p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	p.AwaitField("ConfigMap/a", "data.value", "1")
	p.commit(files{"healthy/a.yaml": configMap("a", "2")})
	p.await("healthy", p.applied)
	stall.WantNoTimeout()

	stall.Release()
	for i := range hanging {
		p.await(fmt.Sprint("slow", i), p.applied)
	}
}

func TestABusyStatusDoesNotDefeatTheBackOff(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "web:1"), "app/a.yaml": configMap("a", "1")})
	p.deploy("app", "retryInterval: 1h")
	p.commit(files{"app/bad.yaml": service("bad", "ports: [{port: 100000}]")})
	// Each failure doubles the back-off, which these take beyond the length of the test.
	for range 10 {
		p.reconcileNow("app")
	}
	p.await("app", failing(meta.ReconciliationFailedReason, "100000"))

	p.WantBackOffDespiteStatus("Deployment/web", func() int {
		return len(slices.DeleteFunc(p.requests(), func(r testenv.Request) bool { return r.Name != "bad" || r.Verb != "get" }))
	})

	p.finishRollout("web")
	p.await("app", func(ks *kustomizev1.Kustomization) error {
		if strings.Contains(apimeta.FindStatusCondition(ks.Status.Conditions, meta.HealthyCondition).Message, "Deployment") {
			return errors.New("has not noticed that the Deployment is ready")
		}
		return nil
	})
	p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	p.AwaitField("ConfigMap/a", "data.value", "1")
	p.commit(files{"app/bad.yaml": removed})
	p.await("app", p.applied)
}
