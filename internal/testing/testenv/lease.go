package testenv

import "testing"

// ExpireLease spares a test the wait for a dead leader's Lease, which can then be too long for a busy machine to lose.
func (e *Env) ExpireLease(t testing.TB, name string) {
	t.Helper()
	e.Kubectl(t, "-n", RuntimeNamespace, "patch", "lease", name, "--type=merge", "-p", `{"spec":{"holderIdentity":""}}`)
}
