package render_test

import (
	"encoding/json"
	"strings"
	"testing"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/source/artifact"
)

type (
	files map[string]string
	spec  = kustomizev1.KustomizationSpec
)

func (f files) tree() *artifact.Tree {
	contents := map[string][]byte{}
	for name, text := range f {
		contents[name] = []byte(text)
	}
	return artifact.FromFiles(contents)
}

func (f files) render(t *testing.T, s spec) (*render.Result, error) {
	t.Helper()
	return render.New(render.Options{}).Render(t.Context(), render.Request{Tree: f.tree(), Spec: &s})
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  k: v\n"
}

func secret(fields string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n" + fields + "\n"
}

const (
	component  = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    team: shop
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: web:1
        ports: [{containerPort: 80, protocol: TCP}]
        envFrom: [{configMapRef: {name: settings}}]
`
	service = `apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{port: 80, protocol: TCP}]
`
)

// listing gives each object with its file, or the error.
func listing(result *render.Result, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, object := range result.Objects {
		lines = append(lines, object.Describe())
	}
	return strings.Join(lines, ", ")
}

// dump gives each object as JSON, or the error.
func dump(result *render.Result, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var out strings.Builder
	for _, object := range result.Objects {
		if err := json.NewEncoder(&out).Encode(object.Content().Object); err != nil {
			return "error: " + err.Error()
		}
	}
	return out.String()
}
