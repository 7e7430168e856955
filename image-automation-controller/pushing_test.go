package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
)

func TestALostRaceIsRedoneOnTheNewHead(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
	p.beforePush.Store(new(func() { p.commit(map[string]string{"app.yaml": "replicas: 3\ntag: 0.1.0 # @TAG@\n"}) }))
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("")
	p.AwaitEvent("web", "Pushed")
	p.awaitFile("main", "app.yaml", "replicas: 3\ntag: 1.0.0 # @TAG@\n")
	p.wantCommits("main", "3")
	if p.CountEvents("web", "GitOperationFailed") > 0 {
		t.Errorf("a lost race is no failure: %q", p.Events("web"))
	}
}

func TestTwoAutomationsAndAPersonLoseNoCommit(t *testing.T) {
	t.Parallel()
	for _, branch := range []string{"main", "updates"} {
		t.Run(branch, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.commit(map[string]string{"a/app.yaml": "tag: 0.1.0 # @TAG@\n", "b/app.yaml": "tag: 0.1.0 # @TAG@\n"})
			p.commitOn(branch, nil)
			// The server would take a forced push, and keeps a log of where the branch has been.
			p.served("config", "core.logAllRefUpdates", "true")
			p.follow(anyVersion)
			for _, name := range []string{"a", "b"} {
				p.object("ImageUpdateAutomation", name, fmt.Sprintf("sourceRef: {name: web}, interval: 1h, update: {path: %s}, git: {push: {branch: %s}, commit: {%s}}", name, branch, author))
			}
			const releases, commitsEach = 4, 4
			for release := 1; release <= releases; release++ {
				p.push(fmt.Sprintf("1.%d.0", release))
				for i := range commitsEach {
					p.run("commit", "--allow-empty", "--message", fmt.Sprint("Note ", release, i))
					testenv.Eventually(t, func() error {
						p.run("pull", "--rebase", "origin", branch)
						_, err := p.git.Git("push", "origin", "HEAD:"+branch)
						return err
					})
				}
			}
			p.awaitFile(branch, "a/app.yaml", "tag: 1.4.0 # @TAG@\n")
			p.awaitFile(branch, "b/app.yaml", "tag: 1.4.0 # @TAG@\n")
			history := p.served("log", "--format=%H %s", branch)
			if got := strings.Count(history, "Note "); got != releases*commitsEach {
				t.Errorf("%d of the person's commits are left:\n%s", got, history)
			}
			for tip := range strings.FieldsSeq(p.served("reflog", "show", "--format=%H", branch)) {
				if !strings.Contains(history, tip) {
					t.Errorf("the commit %s was pushed and is gone", tip)
				}
			}
		})
	}
}

func TestAnUnmergedUpdateIsPushedOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("push: {branch: updates}")
	p.Patch("ImageUpdateAutomation/web", "test", "spec: {interval: 100ms}")
	p.awaitFile("updates", "app.yaml", "tag: 1.0.0 # @TAG@\n")
	p.awaitMore(5, p.runs)
	p.commit(map[string]string{"app.yaml": "replicas: 2\n\ntag: 0.1.0 # @TAG@\n"})
	p.awaitMore(5, p.runs)
	p.rerun()
	p.automation(ready[*automationObject]("waits on branch updates"))
	p.wantCommits("updates", "2")
	if pushes := p.pushes.Load(); pushes != 1 {
		t.Errorf("%d pushes", pushes)
	}
}

func TestThePushBranchKeepsPeoplesWorkAndStaysMergeable(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n", "old/gone.txt": "x"})
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("push: {branch: updates}")
	p.awaitFile("updates", "app.yaml", "tag: 1.0.0 # @TAG@\n")
	// A squash merge that leaves the branch, and more work on both sides.
	p.commit(map[string]string{"app.yaml": "tag: 1.0.0 # @TAG@\nreplicas: 2\n", "new.yaml": "tag: 1.0.0 # @TAG@\n"})
	p.commitOn("updates", map[string]string{"db/migration.sql": "alter"})
	check(t, p.git.Remove("old"))
	p.run("commit", "--all", "--message", "Remove")
	p.run("push", "origin", "HEAD:updates")
	byHand := p.run("rev-parse", "HEAD")

	p.push("1.1.0")
	p.awaitFile("updates", "app.yaml", "tag: 1.1.0 # @TAG@\nreplicas: 2\n")
	p.served("merge-base", "--is-ancestor", byHand, "updates")
	p.served("merge-base", "--is-ancestor", "main", "updates")
	if got := p.served("diff", "--name-status", "main", "updates"); got != "M\tapp.yaml\nA\tdb/migration.sql\nM\tnew.yaml\nD\told/gone.txt" {
		t.Errorf("the branch changes:\n%s", got)
	}

	// A conflict between people is theirs to resolve.
	p.commit(map[string]string{"db/migration.sql": "drop"})
	p.push("1.2.0")
	p.awaitFile("updates", "new.yaml", "tag: 1.2.0 # @TAG@\n")
	p.awaitFile("updates", "db/migration.sql", "alter")
	p.automation(ready[*automationObject]("both have changed db/migration.sql"))
	p.served("fsck", "--strict")
}

func TestWhatIsRevertedAfterASquashStaysReverted(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("push: {branch: updates}")
	p.awaitFile("updates", "app.yaml", "tag: 1.0.0 # @TAG@\n")
	p.commitOn("updates", map[string]string{"migration.sql": "alter"})
	p.Annotate("ImageUpdateAutomation/web", "fairlead.dev/suspend", "a squash and a revert")
	p.AwaitEvent("web", "Suspended")

	// The squash lands on another change to the same file.
	p.commit(map[string]string{"app.yaml": "replicas: 2\n\ntag: 1.0.0 # @TAG@\n", "migration.sql": "alter"})
	check(t, p.git.Remove("migration.sql"))
	p.run("commit", "--all", "--message", "Revert")
	p.run("push", "origin", "HEAD:main")
	p.commitOn("updates", map[string]string{"later.txt": "kept"})

	p.push("1.1.0")
	p.policy(picks("1.1.0"))
	p.Annotate("ImageUpdateAutomation/web", "fairlead.dev/suspend", testenv.Removed)
	p.awaitFile("updates", "app.yaml", "replicas: 2\n\ntag: 1.1.0 # @TAG@\n")
	if got := p.served("diff", "--name-status", "main", "updates"); got != "M\tapp.yaml\nA\tlater.txt" {
		t.Errorf("the branch changes:\n%s", got)
	}
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	text, err := exec.Command(program, args...).Output()
	if err != nil {
		t.Fatalf("%s %q: %v", program, args, err)
	}
	return string(text)
}

func sshKey(t *testing.T, passphrase string) (private, public string) {
	file := filepath.Join(t.TempDir(), "key")
	output(t, "ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", file)
	content, err := os.ReadFile(file)
	check(t, err)
	return string(content), output(t, "ssh-keygen", "-y", "-P", passphrase, "-f", file)
}

func TestPushesOverSSHWithAnSSHSignature(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
	private, public := sshKey(t, "unlock-me")
	server, err := gitserver.StartSSH(t.TempDir(), public)
	check(t, err)
	defer server.Close()
	p.secret("ssh", map[string]string{"identity": private, "password": "unlock-me", "known_hosts": server.KnownHosts})
	p.Patch("GitRepository/web", "test", fmt.Sprintf("spec: {url: '%s', secretRef: {name: ssh}}", server.URL(p.git.Bare)))
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("commit: {" + author + ", signingKey: {type: ssh, secretRef: {name: ssh}}}")
	p.awaitFile("main", "app.yaml", "tag: 1.0.0 # @TAG@\n")
	signers := filepath.Join(t.TempDir(), "signers")
	check(t, os.WriteFile(signers, []byte("bot@example.com "+public), 0o600))
	p.served("-c", "gpg.ssh.allowedSignersFile="+signers, "verify-commit", "main")

	p.hook("pre-receive", "echo frozen; exit 1")
	p.push("1.1.0")
	p.automation(failing[*automationObject]("GitOperationFailed", "frozen"))
}

func TestSignsWithPGPButVouchesForNoRefusedCommit(t *testing.T) {
	t.Parallel()
	// The agent's socket needs a short path.
	home, err := os.MkdirTemp("", "gpg")
	check(t, err)
	defer func() {
		output(t, "gpgconf", "--homedir", home, "--kill", "gpg-agent")
		_ = os.RemoveAll(home)
	}()
	gpg := func(args ...string) string {
		return output(t, "gpg", append([]string{"--homedir", home, "--batch", "--pinentry-mode=loopback", "--passphrase=unlock-me", "--armor"}, args...)...)
	}
	gpg("--quick-generate-key", "Bot <bot@example.com>", "ed25519", "sign")
	p := newProject(t)
	p.git.Env = []string{"GNUPGHOME=" + home}
	p.secret("key", map[string]string{"git.asc": gpg("--export-secret-keys"), "passphrase": "unlock-me\n"})
	p.secret("trusted", map[string]string{"bot.asc": gpg("--export")})
	p.source("verify: {secretRef: {name: trusted}}")
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("commit: {" + author + ", signingKey: {secretRef: {name: key}}}")
	p.automation(failing[*automationObject]("VerificationFailed", "is not signed"))
	p.wantCommits("main", "1")

	p.source("")
	p.awaitFile("main", "app.yaml", "tag: 1.0.0 # @TAG@\n")
	p.served("verify-commit", "main")
	p.source("verify: {secretRef: {name: trusted}}")
	p.push("1.1.0")
	p.awaitFile("main", "app.yaml", "tag: 1.1.0 # @TAG@\n")

	// An unsigned commit on the other branch would get in by a fast-forward, or by the automation's merge.
	p.run("fetch", "origin", "main")
	p.run("checkout", "--force", "--detach", "FETCH_HEAD")
	p.commitOn("other", map[string]string{"app.yaml": "tag: 0.2.0 # @TAG@\n"})
	unsigned := p.served("rev-parse", "other")
	for _, branches := range []string{
		"push: {branch: other}", "checkout: {ref: {branch: other}}, push: {branch: main}",
		"checkout: {ref: {branch: other}}, push: {refspec: 'HEAD:refs/heads/main'}",
	} {
		p.automate(branches + ", commit: {" + author + ", signingKey: {secretRef: {name: key}}}")
		p.rerun()
		p.automation(failing[*automationObject]("VerificationFailed", "other@sha1:"+unsigned))
		p.wantCommits("--all", "4")
	}

	// So it would by a push that creates the verified branch.
	p.source("ref: {branch: live}, verify: {secretRef: {name: trusted}}")
	p.automate("checkout: {ref: {branch: other}}, push: {branch: live}, commit: {" + author + ", signingKey: {secretRef: {name: key}}}")
	p.rerun()
	p.automation(failing[*automationObject]("VerificationFailed", "other@sha1:"+unsigned))
	p.wantCommits("--all", "4")
}
