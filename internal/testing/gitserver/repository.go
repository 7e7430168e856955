package gitserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Repository is a bare repository and a work tree that pushes to it.
type Repository struct {
	// Bare is the folder that is served.
	Bare string
	// WorkTree is the folder in which files are edited.
	WorkTree string
	// Env is added to the environment of every git command.
	Env []string
}

// Create makes an empty repository at bare, whose default branch is main, and
// clones it into workTree.
func Create(bare, workTree string) (*Repository, error) {
	bare, err := filepath.Abs(bare)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(workTree, 0o755); err != nil {
		return nil, err
	}
	repository := &Repository{Bare: bare, WorkTree: workTree}
	for _, args := range [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=main", "--bare", bare},
		{"init", "--quiet", "--template=", "--initial-branch=main"},
		{"remote", "add", "origin", bare},
	} {
		if _, err := repository.Git(args...); err != nil {
			return nil, err
		}
	}
	return repository, nil
}

// Write creates or replaces files in the work tree. The keys are paths with slashes.
func (r *Repository) Write(files map[string]string) error {
	for name, content := range files {
		path, err := r.prepare(name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Symlink creates a symbolic link in the work tree.
func (r *Repository) Symlink(target, name string) error {
	path, err := r.prepare(name)
	if err != nil {
		return err
	}
	return os.Symlink(target, path)
}

func (r *Repository) prepare(name string) (path string, err error) {
	path = filepath.Join(r.WorkTree, filepath.FromSlash(name))
	return path, os.MkdirAll(filepath.Dir(path), 0o755)
}

// Remove deletes files or whole folders from the work tree.
func (r *Repository) Remove(names ...string) error {
	for _, name := range names {
		if err := os.RemoveAll(filepath.Join(r.WorkTree, filepath.FromSlash(name))); err != nil {
			return err
		}
	}
	return nil
}

// Commit commits every change in the work tree, even none, pushes the current
// branch and returns the commit's hash.
func (r *Repository) Commit(message string) (string, error) {
	if _, err := r.Git("add", "--all", "--force"); err != nil {
		return "", err
	}
	if _, err := r.Git("commit", "--quiet", "--allow-empty", "--message", message); err != nil {
		return "", err
	}
	return r.Push()
}

// Push makes the served copy of the current branch equal to the work tree's, and
// returns the hash of its newest commit.
func (r *Repository) Push() (string, error) {
	if _, err := r.Git("push", "--quiet", "--force", "--set-upstream", "origin", "HEAD"); err != nil {
		return "", err
	}
	return r.Git("rev-parse", "HEAD")
}

// Git runs a git command in the work tree and returns its output, trimmed.
func (r *Repository) Git(args ...string) (string, error) {
	command := exec.Command("git", args...)
	command.Dir = r.WorkTree
	// Under a git hook, the inherited GIT_DIR would point at the user's own repository.
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") {
			command.Env = append(command.Env, variable)
		}
	}
	command.Env = append(command.Env, isolation()...)
	command.Env = append(command.Env,
		"GIT_AUTHOR_NAME=Fairlead", "GIT_AUTHOR_EMAIL=fairlead@example.com",
		"GIT_COMMITTER_NAME=Fairlead", "GIT_COMMITTER_EMAIL=fairlead@example.com")
	command.Env = append(command.Env, r.Env...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(output)), nil
}
