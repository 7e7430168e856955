package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

type files = map[string]string

// project is one test's namespace, with a GitRepository "repo" that holds a chart in the folder "chart".
type project struct {
	*testenv.Space
	t    *testing.T
	repo *gitserver.Repository
	// dir is the work tree, and the helm command's home.
	dir      string
	revision string
	// kubeconfig leads to the cluster of Space.
	kubeconfig string
}

// app is a chart with a ConfigMap and, as its values ask, a Deployment, a claim and more manifests.
func app(changes files) files {
	chart := files{
		"chart/Chart.yaml":  "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"chart/values.yaml": "value: default\n",
		"chart/templates/config.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: config
  labels: {chart: "{{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}"}
data:
  value: {{ .Values.value | toString | quote }}
  {{- with .Values.extra }}
  extra: {{ toJson . | quote }}
  {{- end }}
`,
		"chart/templates/web.yaml": `{{- with .Values.image }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: {{ quote . }}}]
{{- end }}
`,
		"chart/templates/claim.yaml": `{{- if .Values.claim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
`,
		"chart/templates/more.yaml": "{{- range .Values.more }}\n---\n{{ toYaml . }}\n{{- end }}\n",
	}
	maps.Copy(chart, changes)
	return chart
}

func newProject(t *testing.T, content files) *project {
	t.Helper()
	p := &project{Space: env.Space(t), t: t, dir: filepath.Join(t.TempDir(), "work"), kubeconfig: adminKubeconfig}
	var err error
	p.repo, err = gitserver.Create(filepath.Join(scratch, p.Namespace+".git"), p.dir)
	check(t, err)
	t.Cleanup(p.end)
	p.commit(content)
	return p
}

func parallelProject(t *testing.T, content files) *project {
	t.Helper()
	t.Parallel()
	return newProject(t, content)
}

// commit pushes changes, and has the GitRepository fetch them.
func (p *project) commit(changes files) {
	p.t.Helper()
	for name, content := range changes {
		check(p.t, p.repo.Write(files{name: p.Fill(content)}))
	}
	hash, err := p.repo.Commit("Change")
	check(p.t, err)
	p.revision = "main@sha1:" + hash
	p.Apply(fmt.Sprintf(`{apiVersion: source.fairlead.dev/v1, kind: GitRepository,
  metadata: {name: repo, namespace: @NS@, annotations: {fairlead.dev/reconcile: %q}}, spec: {interval: 1h, url: %s/@NS@.git}}`, hash, gitURL))
}

// declare creates or changes a HelmRelease of the chart in git. spec holds further fields, in YAML.
func (p *project) declare(name, spec string) {
	p.t.Helper()
	var fields, given map[string]any
	check(p.t, yaml.Unmarshal([]byte("{interval: 1h, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}}"), &fields))
	check(p.t, yaml.Unmarshal([]byte(p.Fill(spec)), &given))
	if maps.Copy(fields, given); fields["chartRef"] != nil {
		delete(fields, "chart")
	}
	encoded, err := json.Marshal(fields)
	check(p.t, err)
	p.Apply(fmt.Sprintf("{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, metadata: {name: %s, namespace: @NS@}, spec: %s}", name, encoded))
}

// release declares "app", and waits until it is Ready.
func (p *project) release(spec string) {
	p.t.Helper()
	p.declare("app", spec)
	p.await("app", ready, synced)
}

type expectation = testenv.Expectation[*helmv1.HelmRelease]

func (p *project) await(name string, expectations ...expectation) *helmv1.HelmRelease {
	p.t.Helper()
	return testenv.Await(p.Space, name, expectations...)
}

var (
	condition = testenv.Condition[*helmv1.HelmRelease]
	ready     = condition(meta.ReadyCondition, metav1.ConditionTrue, "")
	synced    = condition(core.SyncedCondition, metav1.ConditionTrue, "")
	stalled   = condition(meta.StalledCondition, metav1.ConditionTrue, "")
)

func failing(reason string, fragments ...string) expectation {
	return condition(meta.ReadyCondition, metav1.ConditionFalse, reason, fragments...)
}

func progressing(fragments ...string) expectation {
	return condition(meta.ReadyCondition, metav1.ConditionUnknown, "", fragments...)
}

func outOfSync(reason string, fragments ...string) expectation {
	return condition(core.SyncedCondition, metav1.ConditionFalse, reason, fragments...)
}

// current expects the release to be right for the newest commit.
func (p *project) current(hr *helmv1.HelmRelease) error {
	if hr.Status.LastAppliedSourceRevision != p.revision {
		return fmt.Errorf("has not reached %s", p.revision)
	}
	return ready(hr)
}

func (p *project) reconcileNow() {
	p.t.Helper()
	token := time.Now().Format(time.RFC3339Nano)
	p.Annotate("HelmRelease/app", core.ReconcileAnnotation, token)
	p.AwaitField("HelmRelease/app", "status.lastHandledReconcileAt", token)
}

// run runs a tool in the work tree, with none of the user's settings.
func (p *project) run(tool string, args ...string) string {
	p.t.Helper()
	program, err := localcluster.FindTool(tool)
	check(p.t, err)
	var stderr strings.Builder
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	cmd.Env = []string{"HOME=" + filepath.Dir(p.dir), "KUBECONFIG=" + p.kubeconfig, "HELM_NAMESPACE=" + p.Namespace}
	output, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("%s %s: %v\n%s", tool, args, err, &stderr)
	}
	return string(output)
}

// wantHistory compares the statuses that `helm history` gives for "app", oldest first.
func (p *project) wantHistory(want ...string) {
	p.t.Helper()
	var history []struct{ Status string }
	check(p.t, json.Unmarshal([]byte(p.run("helm", "history", "app", "--output=json")), &history))
	var got []string
	for _, revision := range history {
		got = append(got, revision.Status)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		p.t.Errorf("helm history gives %v, want %v", got, want)
	}
}

// push packages the chart in the work tree with the helm command, and pushes it to the registry.
func (p *project) push(version string) {
	p.t.Helper()
	out := p.t.TempDir()
	p.run("helm", "package", "chart", "--version="+version, "--destination="+out)
	packaged, err := os.ReadDir(out)
	check(p.t, err)
	p.run("helm", "push", "--plain-http", filepath.Join(out, packaged[0].Name()), "oci://"+registry.Host+"/"+p.Namespace)
}

// finishRollout stands in for the Deployment's controller, once it has the image.
func (p *project) finishRollout(image string) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		if !strings.Contains(p.Field("Deployment/web", "spec.template.spec.containers"), "image:"+image+" ") {
			return errors.New("the Deployment does not have the image " + image)
		}
		return nil
	})
	p.SetStatus("Deployment/web", fmt.Sprintf(`{observedGeneration: %d, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
  conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable}, {type: Available, status: "True"}]}`, p.Live("Deployment/web").GetGeneration()))
}

func (p *project) requests() []testenv.Request {
	return env.RequestsIn(p.Namespace, func(request testenv.Request) bool {
		// The repository is asked to fetch for the deletions of other tests.
		return request.User == controllerUser && request.Verb != "watch" && request.Resource != "gitrepositories"
	})
}

// end checks the statuses, and removes the apps so that later tests do not meet them.
func (p *project) end() {
	// The deletions of later tests would have it fetch again and again.
	check(p.t, client.IgnoreNotFound(env.Client.Patch(context.Background(), p.Named("GitRepository/repo"), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":true}}`)))))
	var list helmv1.HelmReleaseList
	check(p.t, env.Client.List(context.Background(), &list, client.InNamespace(p.Namespace)))
	for _, hr := range list.Items {
		if err := testenv.StatusInvariants(&hr); err != nil {
			p.t.Errorf("HelmRelease %s: %v", hr.Name, err)
		}
	}
	env.SpaceIn(p.t, p.Namespace).RemoveAll("Kustomization", "HelmRelease")
	if p.t.Failed() {
		for line := range strings.Lines(process.Logs()) {
			if strings.Contains(line, p.Namespace) {
				p.t.Log(strings.TrimSpace(line))
			}
		}
	}
}
