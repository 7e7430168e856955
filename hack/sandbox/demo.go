package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/localcluster"
)

// A scene shows one feature. It fails if the feature does not work, so the demo is also a test.
type scene struct {
	title string
	play  func(*stage)
}

// Each scene starts from what the earlier ones left.
var scenes = []scene{
	{"A commit is deployed", deployScene},
	{"A commit changes it", changeScene},
	{"Suspend and resume, with an annotation", suspendScene},
	{"A hand edit is undone at once", driftScene},
	{"An app waits for what it depends on", orderScene},
	{"A Secret stays encrypted in git", secretScene},
	{"A Helm release waits for a Kustomization", helmScene},
	{"A new image is committed, and deployed by its digest", imageScene},
}

func (s sandbox) demo(controllers []string) error {
	fmt.Println("Starting a sandbox: kube-apiserver, etcd, the controllers and a git server.")
	fmt.Println("No pod runs in it. A stand-in for a node marks workloads as rolled out.")
	if err := s.restart(controllers); err != nil {
		return err
	}
	if err := s.writeEnvFile(); err != nil {
		return err
	}
	stage, err := s.newStage()
	if err != nil {
		return err
	}
	for i, scene := range scenes {
		fmt.Printf("\n%s\n", stage.style(bold, fmt.Sprintf("%d. %s", i+1, scene.title)))
		if scene.play(stage); stage.err != nil {
			return fmt.Errorf("%w\nThe sandbox is still running, with logs in .sandbox/logs. `make down` stops it", stage.err)
		}
	}
	fmt.Printf(`
%s

    source .sandbox/env        # sets KUBECONFIG to .sandbox/kubeconfig, in this shell only
    kubectl get fairlead
    bin/fairlead ui            # prints the address of the dashboard
    cd .sandbox/repo           # edit, commit and push; the remote is %s

Logs are in .sandbox/logs. "make down" stops it, and "make demo" starts afresh.
`, stage.style(bold, "The sandbox is still running. Your turn:"), stage.gitURL)
	return nil
}

func (s sandbox) newStage() (*stage, error) {
	server, err := os.ReadFile(s.path(gitURLFile))
	if err != nil {
		return nil, err
	}
	repository, err := gitserver.Create(s.path(gitDir, "demo.git"), s.path(workTreeDir))
	if err != nil {
		return nil, err
	}
	stage := &stage{box: s, repository: repository, gitURL: string(server) + "/demo.git", styled: isTerminal(os.Stdout)}
	_, err = repository.Git("remote", "set-url", "origin", stage.gitURL)
	return stage, err
}

// writeEnvFile lets the user's shell find the sandbox and the tools that were fetched for it.
func (s sandbox) writeEnvFile() error {
	bin := s.path("bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	for _, tool := range []string{"kubectl", "sops", "age-keygen"} {
		path, err := localcluster.FindTool(tool)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, filepath.Join(bin, tool)); err != nil {
			return err
		}
	}
	text := fmt.Sprintf("export PATH=%s:\"$PATH\"\n", shellQuote(bin))
	for _, variable := range append(s.kubectl().Env(), "SOPS_AGE_KEY_FILE="+s.path(ageKeyFile)) {
		name, value, _ := strings.Cut(variable, "=")
		text += fmt.Sprintf("export %s=%s\n", name, shellQuote(value))
	}
	return os.WriteFile(s.path(envFile), []byte(text), 0o600)
}

func shellQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
