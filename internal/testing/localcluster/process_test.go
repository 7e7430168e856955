package localcluster_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"fairlead.dev/internal/testing/localcluster"
)

// The test runs itself as the parent. The parent's child inherits a pipe, which closes only when the child is gone.
func TestAChildEndsWhenItsParentIsKilled(t *testing.T) {
	const logVariable = "FAIRLEAD_TEST_CHILD_LOG"
	if logFile := os.Getenv(logVariable); logFile != "" {
		child := exec.Command("sleep", "120")
		child.ExtraFiles = []*os.File{os.Stdout}
		process, err := localcluster.StartProcess(child, logFile)
		check(t, err)
		fmt.Println("started")
		<-process.Exited()
		return
	}

	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(parent.Environ(), logVariable+"="+filepath.Join(t.TempDir(), "log"))
	pipe, err := parent.StdoutPipe()
	check(t, err)
	check(t, parent.Start())
	defer func() { _ = parent.Wait() }()
	output := bufio.NewReader(pipe)
	if line, _ := output.ReadString('\n'); line != "started\n" {
		t.Fatalf("the parent printed %q", line)
	}
	check(t, parent.Process.Kill())
	check(t, pipe.(*os.File).SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the child outlived its parent: %v", err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
