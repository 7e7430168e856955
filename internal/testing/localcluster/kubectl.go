package localcluster

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
)

// Kubectl runs kubectl with none of the user's settings, and writes nothing to their home.
type Kubectl struct {
	Kubeconfig string
	CacheDir   string
}

// Env returns the variables that have this effect, for a script that calls kubectl.
func (k Kubectl) Env() []string {
	return []string{"KUBECONFIG=" + k.Kubeconfig, "KUBECACHEDIR=" + k.CacheDir, "KUBERC=off"}
}

// Run gives kubectl the input and returns its standard output. An error holds all that it printed.
func (k Kubectl) Run(input string, args ...string) (string, error) {
	path, err := FindTool("kubectl")
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(path, args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(cmd.Environ(), k.Env()...), strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return string(output), err
}
