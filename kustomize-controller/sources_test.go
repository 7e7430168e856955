package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

func TestOCIRepositoriesAndBucketsAreSources(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, spec, tag, origin string }{
		{"OCIRepository", "url: oci://registry.test/app", "latest@", "main@sha1:origin"},
		{"Bucket", "endpoint: s3.test, bucketName: app", "", ""},
	} {
		t.Run(c.kind, func(t *testing.T) {
			p := parallelProject(t)
			p.declare("app", fmt.Sprintf("sourceRef: {kind: %s, name: repo}", c.kind))
			p.Apply(fmt.Sprintf("{apiVersion: source.fairlead.dev/v1, kind: %s, metadata: {name: repo, namespace: '@NS@'}, spec: {interval: 1h, %s}}", c.kind, c.spec))
			// The second artifact names no origin, so that of the first must go.
			for i, origin := range []string{c.origin, ""} {
				p.revision = c.tag + "sha256:" + strings.Repeat(fmt.Sprint(i), 64)
				artifact := p.artifacts.Serve(p.revision, testenv.Tarball(t, files{
					"app/settings.yaml": fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: %s}, data: {step: '%d'}}", p.ns, i),
				}))
				if origin != "" {
					artifact.Metadata = map[string]string{"org.opencontainers.image.revision": origin}
				}
				patch, err := json.Marshal([]any{map[string]any{"op": "add", "path": "/status", "value": map[string]any{"artifact": artifact}}})
				check(t, err)
				p.Kubectl("patch", c.kind+".source.fairlead.dev", "repo", "--subresource=status", "--type=json", "--patch", string(patch))

				if got := p.await("app", p.applied).Status.LastAppliedOriginRevision; got != origin {
					t.Errorf("lastAppliedOriginRevision is %q, want %q", got, origin)
				}
				p.WantField("ConfigMap/settings", "data.step", fmt.Sprint(i))
			}
		})
	}
}
