package main

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const healthyApps = 20

// obstacle sets up what makes apps hang. It returns the files and the fields of their specs that this needs.
type obstacle func(r *rig, silent *httptest.Server) (files map[string]string, spec object)

// besideHanging measures how long healthy apps wait, from the moment at which others begin to hang.
func besideHanging(r *rig, count int, what string, setUp obstacle) {
	silent := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		// The server notices that a client has gone only once the body is read.
		_, _ = io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
	}))
	silent.Config.ErrorLog = log.New(io.Discard, "", 0)
	silent.StartTLS()
	defer silent.Close()
	defer silent.CloseClientConnections()
	defer r.killControllers()

	files, spec := setUp(r, silent)
	all := appFiles(0, healthyApps+count, "app:first")
	maps.Copy(all, files)
	commit := r.push(all)
	r.addSource(commit, "1h")
	r.follow("Kustomization", "Deployment")
	r.create(healthyApps, func(i int) object { return kustomization(i, nil) })
	r.await("Kustomization", healthyApps, commit)
	r.create(count, func(i int) object { return kustomization(healthyApps+i, spec) })

	// This spans the timeouts of the first tries, and so the retries too.
	var edits []float64
	for i, started := 0, time.Now(); r.err == nil && time.Since(started) < 40*time.Second; i++ {
		edits = append(edits, handEdit(r, i%healthyApps, healthyApps, "app:first"))
		time.Sleep(500 * time.Millisecond)
	}
	name := fmt.Sprintf("%d apps hang on %s: ", count, what)
	if r.err == nil {
		r.record(name+"a hand edit undone, slowest", seconds, slices.Max(edits))
	}
	r.push(appFiles(0, 1, "app:one"))
	started := time.Now()
	r.notify()
	r.record(name+"a commit is live", seconds, r.await("Deployment", 1, "app:one").Sub(started).Seconds())
	r.recordMemory(name + "peak memory")
}

func authorityOf(server *httptest.Server) string {
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func silentWebhook(r *rig, silent *httptest.Server) (map[string]string, object) {
	labels := object{"slow": "true"}
	webhook := &unstructured.Unstructured{Object: object{
		"apiVersion": admissionv1.SchemeGroupVersion.String(), "kind": "ValidatingWebhookConfiguration", "metadata": object{"name": "silent"},
		"webhooks": []any{object{
			"name": "silent.example.com", "admissionReviewVersions": []any{"v1"}, "sideEffects": "None", "timeoutSeconds": int64(30),
			"clientConfig": object{"url": silent.URL, "caBundle": authorityOf(silent)}, "objectSelector": object{"matchLabels": labels},
			"rules": []any{object{"operations": []any{"*"}, "apiGroups": []any{"*"}, "apiVersions": []any{"*"}, "resources": []any{"*"}}},
		}},
	}}
	webhooks := r.client.Resource(admissionv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"))
	_, err := webhooks.Create(r.ctx, webhook, metav1.CreateOptions{})
	r.fail(err)
	return nil, object{"commonMetadata": object{"labels": labels}}
}

func silentCluster(r *rig, silent *httptest.Server) (map[string]string, object) {
	kubeconfig := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: silent,
  clusters: [{name: silent, cluster: {server: %q, certificate-authority-data: %s}}],
  users: [{name: silent, user: {token: unused}}], contexts: [{name: silent, context: {cluster: silent, user: silent}}]}`,
		silent.URL, authorityOf(silent))
	r.create(1, func(int) object {
		return object{"kind": "Secret", "metadata": object{"name": "silent"}, "stringData": object{"value": kubeconfig}}
	})
	return nil, object{"kubeConfig": object{"secretRef": object{"name": "silent"}}}
}

// runawayBuild has kustomize compare thousands of objects with each other, again for every patch.
func runawayBuild(*rig, *httptest.Server) (map[string]string, object) {
	var objects strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&objects, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: map-%d, namespace: default}}\n", i)
	}
	patch := "- {target: {kind: ConfigMap}, patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: any}, data: {a: b}}'}\n"
	return map[string]string{
		"runaway/maps.yaml":          objects.String(),
		"runaway/kustomization.yaml": "resources: [maps.yaml]\npatches:\n" + strings.Repeat(patch, 20),
	}, object{"path": "./runaway"}
}
