package gitserver_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
)

func TestGitReachesARepositoryOverSSH(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	key, knownHosts := filepath.Join(dir, "key"), filepath.Join(dir, "known_hosts")
	check(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	check(t, err)
	server, err := gitserver.StartSSH(dir, string(public))
	check(t, err)
	defer server.Close()
	check(t, os.WriteFile(knownHosts, []byte(server.KnownHosts), 0o600))
	repository, err := gitserver.Create(filepath.Join(dir, "app.git"), t.TempDir())
	check(t, err)
	hash, err := repository.Commit("Start")
	check(t, err)

	repository.Env = []string{"GIT_SSH_COMMAND=ssh -F none -o BatchMode=yes -o IdentityAgent=none -o UserKnownHostsFile=" + knownHosts + " -i " + key}
	refs, err := repository.Git("ls-remote", server.URL(repository.Bare), "main")
	check(t, err)
	if !strings.HasPrefix(refs, hash) {
		t.Errorf("listed %q, pushed %s", refs, hash)
	}
}
