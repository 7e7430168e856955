package main

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/internal/testing/gitserver"
)

type sshKey struct{ file, private, public string }

func newSSHKey(t *testing.T, passphrase string) sshKey {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	check(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", file).Run())
	private, err := os.ReadFile(file)
	check(t, err)
	public, err := os.ReadFile(file + ".pub")
	check(t, err)
	return sshKey{file: file, private: string(private), public: string(public)}
}

// sshHost is sshd, with one key that it accepts.
type sshHost struct {
	*gitserver.SSHServer
	key sshKey
}

func newSSHHost(t *testing.T, passphrase string) sshHost {
	t.Helper()
	key := newSSHKey(t, passphrase)
	server, err := gitserver.StartSSH(t.TempDir(), key.public)
	check(t, err)
	t.Cleanup(server.Close)
	return sshHost{SSHServer: server, key: key}
}

func (h sshHost) secret() files { return files{"identity": h.key.private, "known_hosts": h.KnownHosts} }

func TestSSHFollowsCommitsAndSubmodules(t *testing.T) {
	t.Parallel()
	host, ssh, tenant := newHost(t), newSSHHost(t, "open sesame"), newTenant(t)
	repository, shared := host.create("it's here.git"), host.create("shared")
	secret := ssh.secret()
	secret["password"] = "open sesame"
	source := tenant.declare("app", spec{URL: ssh.URL(repository.Bare), SecretRef: tenant.secret("git", secret), RecurseSubmodules: true})
	source.fails("GitOperationFailed", "it has no commits")

	for i := range 3 {
		content := files{"a": strings.Repeat("same\n", 100) + fmt.Sprint(i)}
		hash := repository.commit(content)
		source.reconcile().readyAt("main@sha1:" + hash).serves(content)
	}
	repository.commit(files{"a": "1"})
	repository.addSubmodule("shared", "../shared", shared.commit(files{"s": "2"}))
	source.reconcile().serves(files{"a": "1", "shared/s": "2"})
}

func TestSSHFailuresAreNamed(t *testing.T) {
	t.Parallel()
	passphrase, wrong := rand.Text(), rand.Text()
	repository, ssh, stranger := newHost(t).create("app.git"), newSSHHost(t, passphrase), newSSHKey(t, "")
	repository.commit(files{"a": "1"})
	address, _, _ := strings.Cut(ssh.KnownHosts, " ")
	const auth = "AuthenticationFailed"
	for _, c := range []struct {
		why, reason, cause, path string
		secret                   files
	}{
		{"known_hosts is required", auth, `"known_hosts" is missing`, "", files{"known_hosts": ""}},
		{"another host's entry is no help", auth, "known_hosts has no entry for " + address, "", files{"known_hosts": "git.test " + stranger.public}},
		{"a changed host key is refused", auth, "is not the one in known_hosts", "", files{"known_hosts": address + " " + stranger.public}},
		{"a broken line is pointed at", auth, "line 2 of", "", files{"known_hosts": "# hosts\nnonsense here\n"}},
		{"an unknown key is refused", auth, "does not accept this SSH key", "", files{"identity": stranger.private}},
		{"a public key is no identity", auth, "not a usable private key", "", files{"identity": ssh.key.public}},
		{"a locked key needs its passphrase", auth, "needs a passphrase", "", files{"password": ""}},
		{"and the right one", auth, "password incorrect", "", files{"password": wrong}},
		{"git's own complaint is passed on", "GitOperationFailed", "does not appear to be a git repository", "/nope", nil},
	} {
		t.Run(c.why, func(t *testing.T) {
			tenant, secret := newTenant(t), ssh.secret()
			secret["password"] = passphrase
			maps.Copy(secret, c.secret)
			source := tenant.declare("app", spec{URL: ssh.URL(repository.Bare + c.path), SecretRef: tenant.secret("git", secret)})
			source.fails(c.reason, c.cause).hides(passphrase, wrong, strings.Split(ssh.key.private, "\n")[3])
		})
	}
}

func TestASilentSSHServerMeetsTheTimeout(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = silent.Close() })
	key, tenant := newSSHKey(t, ""), newTenant(t)
	tenant.declare("app", spec{
		URL: "ssh://" + silent.Addr().String() + "/app", Timeout: &metav1.Duration{Duration: 200 * time.Millisecond},
		SecretRef: tenant.secret("git", files{"identity": key.private, "known_hosts": "git.test " + key.public}),
	}).fails("GitOperationFailed", "timed out")
}
