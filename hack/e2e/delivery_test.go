//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

func TestAPodFollowsACommitARevertAndARemoval(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	first := m.push(map[string]string{"web/app.yaml": app("web", "first"), "web/settings.yaml": settings("kept")})
	m.apply(m.kustomization("web", "wait: true"))
	m.awaitApplied("web", first)
	m.awaitAnswer("web", "first")

	m.awaitApplied("web", m.push(map[string]string{"web/app.yaml": app("web", "second")}))
	m.awaitAnswer("web", "second")

	_, err := m.repository.Git("revert", "--no-edit", "HEAD")
	check(t, err)
	reverted, err := m.repository.Push()
	check(t, err)
	m.awaitApplied("web", reverted)
	m.awaitAnswer("web", "first")

	check(t, m.repository.Remove("web/app.yaml"))
	m.awaitApplied("web", m.push(nil))
	testenv.Eventually(t, func() error {
		if left := m.kubectl("get", "deployments,services,pods", "-o", "name"); left != "" {
			return fmt.Errorf("not pruned:\n%s", left)
		}
		return nil
	})
	if !m.exists("configmap/settings") {
		t.Error("an object that stayed in git was pruned")
	}
}
