package testregistry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// PushAgent starts the User-Agent of the test's own requests, so that an Interceptor can tell them from a controller's.
const PushAgent = "testregistry"

// Layer is one blob of an artifact.
type Layer struct {
	MediaType   string
	Content     []byte
	Annotations map[string]string
}

// Push uploads an artifact as <path>:<tag>, and returns its manifest's digest.
func (r *Registry) Push(ctx context.Context, reference string, annotations map[string]string, layers ...Layer) (string, error) {
	target, err := name.ParseReference(r.Host+"/"+reference, name.Insecure)
	if err != nil {
		return "", err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	for _, layer := range layers {
		added := mutate.Addendum{Layer: static.NewLayer(layer.Content, types.MediaType(layer.MediaType)), Annotations: layer.Annotations}
		if image, err = mutate.Append(image, added); err != nil {
			return "", err
		}
	}
	image, _ = mutate.Annotations(image, annotations).(v1.Image)
	digest, err := image.Digest()
	if err != nil {
		return "", err
	}
	return digest.String(), remote.Write(target, image, r.ClientOptions(ctx)...)
}

// ClientOptions let go-containerregistry's remote package reach the registry.
func (r *Registry) ClientOptions(ctx context.Context) []remote.Option {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.CA)
	return []remote.Option{
		remote.WithContext(ctx), remote.WithUserAgent(PushAgent),
		remote.WithAuth(&authn.Basic{Username: r.options.Username, Password: r.options.Password}),
		remote.WithTransport(&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}),
	}
}

// DockerConfig is a .dockerconfigjson with the registry's credentials.
func (r *Registry) DockerConfig() []byte {
	login := authn.AuthConfig{Username: r.options.Username, Password: r.options.Password}
	config, _ := json.Marshal(map[string]any{"auths": map[string]any{r.Host: login}}) //nolint:errchkjson // Strings always encode.
	return config
}
