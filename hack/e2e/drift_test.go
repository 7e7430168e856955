//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

func TestKubectlScaleIsUndone(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	commit := m.push(map[string]string{"web/app.yaml": app("web", "hello")})
	m.apply(m.kustomization("web", "wait: true"))
	m.awaitApplied("web", commit)

	m.kubectl("scale", "deployment/web", "--replicas=0")
	testenv.Eventually(t, func() error {
		if replicas := m.field("deployment/web", ".spec.replicas"); replicas != "1" {
			return fmt.Errorf("there are %s replicas", replicas)
		}
		return nil
	})
	m.awaitAnswer("web", "hello")
	m.await("events", `.items[?(@.involvedObject.kind=="Kustomization")].message`, "replicas")
}
