package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fairlead.dev/internal/testing/gitserver"
)

//go:embed files
var files embed.FS

const (
	bold = "1"
	cyan = "36"

	waitTimeout = 90 * time.Second
)

// stage is what scenes act on. After a failure every method does nothing, so that a scene reads as a plain script.
type stage struct {
	box        sandbox
	repository *gitserver.Repository
	gitURL     string
	styled     bool
	err        error
}

func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("NO_COLOR") == ""
}

func (s *stage) style(code, text string) string {
	if !s.styled {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s *stage) say(format string, args ...any) {
	if s.err == nil {
		fmt.Printf("   "+format+"\n", args...)
	}
}

// show prints a shell command, runs it in the work tree and prints its output.
func (s *stage) show(command string) {
	s.say("%s", s.style(cyan, "$ "+command))
	for line := range strings.Lines(s.run(command)) {
		s.say("  %s", strings.TrimRight(line, "\n"))
	}
}

// run is show without the printing.
func (s *stage) run(command string) (output string) {
	if s.err == nil {
		output, s.err = s.shell(command)
	}
	return output
}

func (s *stage) shell(command string) (string, error) {
	cmd := exec.Command("sh", "-c", `. "$0" && `+command, s.box.path(envFile))
	cmd.Dir = s.repository.WorkTree
	// With the user's SOPS_KMS_ARN or the like, sops would encrypt with their real keys.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SOPS_") })
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return string(output), nil
}

// await waits until a field of an object, given as a JSONPath, contains some text.
func (s *stage) await(object, field, text string) {
	for deadline := time.Now().Add(waitTimeout); s.err == nil; time.Sleep(50 * time.Millisecond) {
		value, err := s.box.kubectl().Run("", "get", object, "--output=jsonpath={"+field+"}")
		if err == nil && strings.Contains(value, text) {
			return
		}
		if time.Now().After(deadline) {
			state, _ := s.shell("kubectl get fairlead")
			s.err = fmt.Errorf("%s of %s is %q, and never held %q\n%s", field, object, value, text, state)
		}
	}
}

// awaitApplied waits until a Kustomization has applied a commit and is Ready.
func (s *stage) awaitApplied(kustomization, commit string) {
	s.await("kustomization/"+kustomization, ".status.lastAppliedRevision", commit)
	s.await("kustomization/"+kustomization, `.status.conditions[?(@.type=="Ready")].status`, "True")
}

// awaitReleased waits until a HelmRelease is right for a commit and is Ready.
func (s *stage) awaitReleased(release, commit string) {
	s.await("helmrelease/"+release, ".status.lastAppliedSourceRevision", commit)
	s.await("helmrelease/"+release, `.status.conditions[?(@.type=="Ready")].status`, "True")
}

// add copies files or folders from files/ into the work tree.
func (s *stage) add(names ...string) {
	for _, name := range names {
		if s.err != nil {
			return
		}
		s.err = fs.WalkDir(files, "files/"+name, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := files.ReadFile(path)
			if err != nil {
				return err
			}
			return s.repository.Write(map[string]string{strings.TrimPrefix(path, "files/"): strings.ReplaceAll(string(text), "GIT_URL", s.gitURL)})
		})
	}
}

// edit replaces text in a file of the work tree.
func (s *stage) edit(name, from, to string) {
	if s.err != nil {
		return
	}
	var text []byte
	if text, s.err = os.ReadFile(filepath.Join(s.repository.WorkTree, name)); s.err == nil {
		s.err = s.repository.Write(map[string]string{name: strings.ReplaceAll(string(text), from, to)})
	}
}

// push commits the work tree, pushes it and returns the commit's hash.
func (s *stage) push(message string) (commit string) {
	if s.err == nil {
		commit, s.err = s.repository.Commit(message)
	}
	s.say("Pushed commit %.7s: %s", commit, message)
	return commit
}
