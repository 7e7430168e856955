package provenance

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/cli/internal/sealed"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
)

const (
	originAnnotation = "config.kubernetes.io/origin"
	// A NetworkPolicy drops packets without a word, so the wait has to end.
	downloadTimeout = 20 * time.Second
)

var serviceHost = regexp.MustCompile(`^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(\.|$)`)

// annotatedFile reads kustomize's annotation, whose paths start at the folder that was built.
func annotatedFile(obj *metav1.PartialObjectMetadata, folder string) string {
	var origin struct {
		Path         string `json:"path"`
		ConfiguredIn string `json:"configuredIn"`
	}
	if yaml.Unmarshal([]byte(obj.Annotations[originAnnotation]), &origin) != nil {
		return ""
	}
	file := cmp.Or(origin.Path, origin.ConfiguredIn)
	if file == "" || strings.Contains(file, "://") {
		return file
	}
	return strings.TrimPrefix(path.Join(folder, file), "/")
}

// builtFile builds a Kustomization from its source's artifact, and looks for the object in the result.
func (t Tracer) builtFile(ctx context.Context, id manifest.ID, app, source *unstructured.Unstructured) (string, error) {
	var (
		ks     kustomizev1.Kustomization
		stored core.Artifact
	)
	fields, found, _ := unstructured.NestedMap(source.Object, "status", "artifact")
	if !found {
		return "", errors.New("the source has no artifact")
	}
	convert := runtime.DefaultUnstructuredConverter.FromUnstructured
	if err := errors.Join(convert(app.Object, &ks), convert(fields, &stored)); err != nil {
		return "", err
	}
	if source.GetKind() == sourcev1.ExternalArtifactKind {
		// Others may write its status, and must not choose what this machine connects to.
		offered, err := t.Objects.Generated(ctx, source)
		if err != nil {
			return "", err
		}
		stored = *offered
	}
	tree, err := t.download(ctx, stored)
	if err != nil {
		return "", fmt.Errorf("the artifact cannot be fetched from here (%w)", err)
	}
	result, err := render.New(render.Options{}).Render(ctx, render.Request{Tree: tree, Spec: &ks.Spec, Decryptor: sealed.Blanker{}})
	if err != nil {
		return "", fmt.Errorf("%s does not build here (%w)", stored.Revision, err)
	}
	for _, object := range result.Objects {
		// kustomize gives a namespace to a cluster-scoped kind that it does not know.
		inPlace := object.Namespace == id.Namespace || object.Namespace == "" || id.Namespace == ""
		if inPlace && object.GroupKind() == id.GroupKind() && object.Name == id.Name && object.Origin != "" {
			return object.Origin, nil
		}
	}
	return "", fmt.Errorf("%s declares no object of that name, unless by a variable or from encrypted values", stored.Revision)
}

// download goes through the API server's proxy to a Service, and straight to any other address.
func (t Tracer) download(ctx context.Context, stored core.Artifact) (*artifact.Tree, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	address, err := url.Parse(stored.URL)
	if err != nil {
		return nil, err
	}
	service := serviceHost.FindStringSubmatch(address.Hostname())
	if service == nil {
		return artifact.NewCache(artifact.CacheOptions{}).Get(ctx, stored)
	}
	content, err := t.Server.Get().AbsPath("/api/v1/namespaces", service[2], "services",
		service[1]+":"+cmp.Or(address.Port(), "80"), "proxy", path.Clean("/"+address.Path)).Do(ctx).Raw()
	if err != nil {
		return nil, fmt.Errorf("Service %s/%s, through the API server: %w", service[2], service[1], err) //nolint:staticcheck // A kind's name.
	}
	if fmt.Sprintf("sha256:%x", sha256.Sum256(content)) != stored.Digest {
		return nil, errors.New("it does not match its digest")
	}
	return artifact.Read(bytes.NewReader(content), artifact.Limits{})
}

func withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	if _, hasPassword := parsed.User.Password(); hasPassword || parsed.Scheme != "ssh" {
		parsed.User = nil
	}
	return parsed.String()
}
