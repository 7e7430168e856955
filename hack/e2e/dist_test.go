//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testregistry"
)

// download is a folder with the files of a release and the unpacked archive for this machine, and nothing else.
type download struct {
	t                     *testing.T
	dir, program, version string
}

func newDownload(t *testing.T) *download {
	t.Helper()
	d := &download{t: t, dir: t.TempDir()}
	check(t, os.CopyFS(d.dir, os.DirFS(filepath.Join(root, "dist", "e2e", "release"))))
	platform := "_" + runtime.GOOS + "_" + runtime.GOARCH
	folder, err := shell(fmt.Sprintf(`cd '%s'; tar -xzf fairlead_*%s.tar.gz; printf %%s fairlead_*%[2]s`, d.dir, platform))
	check(t, err)
	d.program, d.version = filepath.Join(d.dir, folder, "fairlead"), strings.TrimSuffix(strings.TrimPrefix(folder, "fairlead_"), platform)
	return d
}

// fairlead runs the command with no PATH, and a home with nothing in it.
func (d *download) fairlead(args ...string) string {
	d.t.Helper()
	cmd := exec.Command(d.program, args...)
	cmd.Dir, cmd.Env = d.dir, []string{"HOME=" + d.dir, "KUBECONFIG=" + cluster.Kubeconfig}
	output, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("fairlead %s: %v\n%s\n%s", args[0], err, output, describeControllers())
	}
	return string(output)
}

// deliverImages returns the registry in which the nodes find them.
func (d *download) deliverImages() string {
	archive := filepath.Join(d.dir, "fairlead_"+d.version+"_images.tar")
	if os.Getenv("E2E_LOCAL_NODE") != "true" {
		_, err := shell(fmt.Sprintf("%s '%s'", loadCommand(), archive))
		check(d.t, err)
		return "localhost/fairlead"
	}
	registry, err := testregistry.Start(d.t.Context(), testregistry.Options{})
	check(d.t, err)
	d.t.Cleanup(registry.Close)
	d.fairlead("push-images", archive, "--plain-http", "--registry", registry.Host+"/mine")
	return registry.Host + "/mine"
}

// This test replaces the installation, so it is not parallel, and it puts the default one back.
func TestTheReleaseFilesAloneBootstrapACluster(t *testing.T) {
	d := newDownload(t)
	manifests, err := os.ReadFile(filepath.Join(d.dir, "install.yaml"))
	check(t, err)
	if string(manifests) != d.fairlead("install", "--export") {
		t.Error("install.yaml is not what the command installs")
	}
	t.Cleanup(func() {
		d.fairlead("uninstall", "--yes")
		_, err := install("kubectl delete namespace e2e-release --ignore-not-found --wait=false; " + bootstrapLine)
		check(t, err)
	})
	d.fairlead("uninstall", "--yes")
	registry := d.deliverImages()

	m := &team{t: t, namespace: "e2e-release"}
	m.repository, err = gitserver.Create(filepath.Join(gitRoot, "release.git"), t.TempDir())
	check(t, err)
	m.push(map[string]string{
		"cluster/namespace.yaml":     "{apiVersion: v1, kind: Namespace, metadata: {name: e2e-release}}",
		"cluster/app.yaml":           app("web", "released"),
		"cluster/kustomization.yaml": "{namespace: e2e-release, resources: [namespace.yaml, app.yaml]}",
	})
	d.fairlead("bootstrap", "--registry", registry, "--url", gitURL+"/release.git", "--path", "cluster", "--username", "git", "--password", gitPassword)
	m.awaitAnswer("web", "released")

	system := &team{t: t, namespace: "fairlead-system"}
	versions := strings.Fields(d.fairlead("version"))
	if len(versions) != 2+2*strings.Count(string(manifests), "image: localhost/") || versions[1] != d.version {
		t.Fatalf("the versions in release %s are %v", d.version, versions)
	}
	for i := 2; i < len(versions); i += 2 {
		name, image := versions[i], versions[i+1]
		running := strings.TrimSpace(system.kubectl("exec", "deployment/"+name, "--", name, "--version"))
		if image != registry+"/"+name+":"+d.version || running != name+" "+d.version {
			t.Errorf("in release %s, the image %s holds %q", d.version, image, running)
		}
	}
}
