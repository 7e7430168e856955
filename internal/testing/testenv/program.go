package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// programs holds a func() (string, error) for each module.
var programs sync.Map

// Program returns the path of a module's binary, such as that of "helm-controller" or "cli", built from today's code.
// All test packages share .cache/test-bin, where Go links only what has changed.
func Program(module string) (string, error) {
	once, _ := programs.LoadOrStore(module, sync.OnceValues(func() (string, error) { return build(module) }))
	return once.(func() (string, error))()
}

func build(module string) (string, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return "", err
	}
	program := filepath.Join(root, ".cache", "test-bin", module)
	// hack/scripts/test builds them all first, since each go command takes a second to find that nothing has changed.
	if os.Getenv("FAIRLEAD_TESTENV_BUILT") != "" {
		return program, nil
	}
	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		return "", err
	}
	// Without the lock, one package could run a file that another is still writing.
	lock, err := os.Create(program + ".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	// With -buildvcs, every commit would have the program linked again.
	command := exec.Command("go", "build", "-C", filepath.Join(root, module), "-buildvcs=false", "-ldflags=-s -w", "-o", program)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", module, err, output)
	}
	return program, nil
}
