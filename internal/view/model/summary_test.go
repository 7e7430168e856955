package model

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestWhatStandsInTheWayOfAPlan(t *testing.T) {
	t.Parallel()
	const (
		confirmed = `{type: Synced, status: "False", message: plan p1 waits for approval}, `
		unapplied = `{type: Synced, status: "False", message: The source is not applied in full}, `
		ready     = `{type: Ready, status: "True"}`
	)
	for _, c := range []struct {
		reason, spec, conditions string
		observed                 string
		state                    State
		obstacle                 string
	}{
		{"It waits for nothing else.", "", confirmed + ready, "1", StateWaiting, ""},
		{"It may be what mends a failure.", "", confirmed + `{type: Ready, status: "False", message: a hook failed}`, "1", StateWaiting, ""},
		{"A failure has kept the controller from getting to it.", "", unapplied + `{type: Ready, status: "False", message: no cluster}`, "1", StateFailing, "no cluster"},
		{"So has a wait.", "", unapplied + `{type: Ready, status: "False", message: db is not ready}, {type: Reconciling, reason: Progressing}`, "1",
			StateWaiting, "db is not ready"},
		{"It is suspended.", "suspend: true", confirmed + ready, "1", StateSuspended, "it is suspended (spec.suspend is true)"},
		{"It was made for an older spec.", "", confirmed + ready, "0", StateWaiting, "its controller has not handled the latest change of its spec"},
	} {
		obj := &unstructured.Unstructured{}
		encoded, err := yaml.YAMLToJSON([]byte("{apiVersion: a/v1, kind: Kustomization, metadata: {generation: 1}, spec: {" + c.spec + "}, " +
			"status: {observedGeneration: " + c.observed + ", plan: {id: p1}, conditions: [" + c.conditions + "]}}"))
		if err == nil {
			err = obj.UnmarshalJSON(encoded)
		}
		if got := Summarize(obj); err != nil || got.State != c.state || got.PlanObstacle != c.obstacle {
			t.Errorf("%s Got %s, %q and %v", c.reason, got.State, got.PlanObstacle, err)
		}
	}
}
