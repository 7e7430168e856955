package main

import (
	"fmt"
	"testing"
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
