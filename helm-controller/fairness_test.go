package main

import (
	"fmt"
	"slices"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

func TestReleasesThatHangOnAWebhookHoldUpNobody(t *testing.T) {
	const hanging = 20
	healthy := newProject(t, app(nil))
	healthy.release("")
	p := newProject(t, app(files{"chart/templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}"}))
	stall := p.StallWrites("slow")
	for i := range hanging {
		p.declare(fmt.Sprint("slow", i), "")
	}
	stall.Await(hanging)

	healthy.release("values: {value: second}")
	healthy.WantField("ConfigMap/config", "data.value", "second")
	stall.WantNoTimeout()

	stall.Release()
	for i := range hanging {
		p.await(fmt.Sprint("slow", i), ready)
	}
}

func TestABusyStatusDoesNotDefeatTheBackOff(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.declare("app", "{driftDetection: {mode: enabled}, values: {image: 'web:1'}}")
	p.finishRollout("web:1")
	p.await("app", ready, synced)
	p.Patch("ConfigMap/config", "someone", "{immutable: true, data: {value: edited}}")
	p.await("app", outOfSync("DriftDetected", "immutable"))
	p.WantBackOffDespiteStatus("Deployment/web", func() int {
		return len(slices.DeleteFunc(p.requests(), func(r testenv.Request) bool { return r.Name != "config" || r.Verb != "get" }))
	})

	p.Delete("ConfigMap/config")
	p.AwaitField("ConfigMap/config", "data.value", "default")
	p.await("app", ready, synced)
}
