//go:build upgrade

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// releasedCommit is the newest release, from which the upgrade test starts.
const releasedCommit = "60080acd5ea434cd84aa8d69128ba6006c1c8f03"

// buildRelease returns the release's controllers, with its own manifests and its own tour of every kind.
func buildRelease(t *testing.T) settings {
	checkout, bin := t.TempDir(), t.TempDir()
	// Unlike run, this keeps the environment, so that the release is built with the same flags and cache.
	mustRun := func(dir, program string, args ...string) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("building the release, which needs a clone with its history (git fetch --unshallow): %s: %v\n%s", cmd, err, output)
		}
	}
	archive := filepath.Join(t.TempDir(), "release.tar")
	mustRun("../..", "git", "archive", "--output", archive, releasedCommit)
	mustRun(checkout, "tar", "-xf", archive)

	folders, err := filepath.Glob(filepath.Join(checkout, "*-controller"))
	check(t, err)
	// More linkers at once would want too much memory.
	mustRun(checkout, "go", append([]string{"build", "-p=2", "-ldflags=-s -w", "-o", bin + string(os.PathSeparator)}, folders...)...)
	released := settings{
		manifests: filepath.Join(checkout, "manifests"), tour: filepath.Join(checkout, "hack/integration/testdata/tour"),
		programs: map[string]string{},
	}
	for _, folder := range folders {
		released.programs[filepath.Base(folder)] = filepath.Join(bin, filepath.Base(folder))
	}
	return released
}
