package local

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/decrypt"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text"
	"fairlead.dev/internal/text/yamlfile"
)

// inputs finds the objects that specs refer to: in the given files, then among
// those built so far, then in the cluster.
type inputs struct {
	given, built map[manifest.ID]manifest.Object
	// makers says which app built each object.
	makers map[manifest.ID]*app
	// asked holds what each look among the built objects found.
	asked map[manifest.ID]manifest.Object
	// server is nil without a cluster.
	server *server
	// parents is nil without a cluster.
	parents *parents
	keys    map[string][]byte
	// secrets holds the values that the given files had encrypted.
	secrets *redact.Set
}

func newInputs() *inputs {
	return &inputs{
		given: map[manifest.ID]manifest.Object{}, built: map[manifest.ID]manifest.Object{}, asked: map[manifest.ID]manifest.Object{},
		makers: map[manifest.ID]*app{}, keys: map[string][]byte{}, secrets: &redact.Set{},
	}
}

// find returns nil if there is no such object. What was secret in it stays so for a.
func (in *inputs) find(ctx context.Context, a *app, id manifest.ID) (*manifest.Object, error) {
	if obj, found := in.given[id]; found {
		a.inherit(obj, in.secrets)
		// The cluster's copy may hold secrets that the file has only variables for.
		if live, _ := in.server.read(ctx, id); live != nil && in.parents.useSecrets(ctx, *live) {
			a.usesSecrets = true
		}
		return &obj, nil
	}
	obj, found := in.built[id]
	if _, again := in.asked[id]; !again {
		in.asked[id] = obj
	}
	if found {
		a.inherit(obj, in.makers[id].secrets)
		// The live object may hold a secret that this build no longer puts into it.
		a.usesSecrets = a.usesSecrets || in.makers[id].usesSecrets
		return &obj, nil
	}
	live, err := in.server.read(ctx, id)
	if live != nil {
		in.parents.conceal(ctx, a, *live)
	}
	return live, err
}

// inherit takes over those of secrets that went into obj.
func (a *app) inherit(obj manifest.Object, secrets *redact.Set) {
	content := obj.Content().Object
	text := strings.Join(scalarsIn([]any{content["spec"], content["data"], content["binaryData"]}), "\x00")
	for _, value := range secrets.Values() {
		one := &redact.Set{}
		if one.Add(value); one.Text(text) != text {
			a.secrets.Add(value)
			a.usesSecrets = true
		}
	}
}

// settled reports whether every look would still find what it found, and starts a new count.
func (in *inputs) settled() bool {
	defer clear(in.asked)
	for id, seen := range in.asked {
		if in.built[id].Hash() != seen.Hash() {
			return false
		}
	}
	return true
}

// missingError names a ConfigMap or Secret that is nowhere to be found.
type missingError struct {
	id      manifest.ID
	offline bool
}

func (e *missingError) Error() string {
	if e.offline {
		return fmt.Sprintf("%s is in no file and no build: pass its manifest with -f", e.id)
	}
	return fmt.Sprintf("%s is not in the cluster: pass its manifest with -f", e.id)
}

func isMissing(err error) bool {
	var missing *missingError
	return errors.As(err, &missing)
}

// entries returns the data of a ConfigMap or Secret.
func (in *inputs) entries(ctx context.Context, a *app, kind, name string) (map[string][]byte, error) {
	id := manifest.ID{Kind: kind, Namespace: a.Namespace, Name: name}
	obj, err := in.find(ctx, a, id)
	if err != nil {
		return nil, err
	}
	if obj == nil {
		return nil, &missingError{id: id, offline: in.server == nil}
	}
	folded, err := render.FoldStringData(*obj)
	if err != nil {
		return nil, err
	}
	entries, content := map[string][]byte{}, folded.Content().Object
	for _, field := range []string{"data", "binaryData"} {
		values, _ := content[field].(map[string]any)
		for key, value := range values {
			text, isText := value.(string)
			if !isText && value != nil {
				return nil, fmt.Errorf("%s: %s.%s is not a string: put its value in quotes", obj.Describe(), field, key)
			}
			if entries[key] = []byte(text); kind == "Secret" || field == "binaryData" {
				if entries[key], err = base64.StdEncoding.DecodeString(text); err != nil {
					return nil, fmt.Errorf("%s: %s.%s is not base64", obj.Describe(), field, key)
				}
			}
		}
	}
	return entries, nil
}

// decryptor opens SOPS files. A failure names the keys that could not be had, since most builds need none.
type decryptor struct {
	*decrypt.Decryptor
	lacking error
}

func (d decryptor) Decrypt(ctx context.Context, path string, content []byte, secrets *redact.Set) ([]byte, error) {
	plain, err := d.Decryptor.Decrypt(ctx, path, content, secrets)
	return plain, d.explain(err)
}

func (d decryptor) explain(err error) error {
	if err == nil || d.lacking == nil {
		return err
	}
	return fmt.Errorf("%w (%w)", err, d.lacking)
}

func (in *inputs) decryptor(ctx context.Context, a *app, spec *core.Decryption) (found decryptor, err error) {
	keys := map[string][]byte{}
	maps.Copy(keys, in.keys)
	if len(keys) == 0 {
		found.lacking = errors.New("pass a private key with --sops-key")
	}
	// With a key at hand, the user needs no right to read the cluster's.
	if spec.SecretRef != nil && len(keys) == 0 {
		if keys, found.lacking = in.entries(ctx, a, "Secret", spec.SecretRef.Name); found.lacking != nil {
			found.lacking = fmt.Errorf("%w, or a private key with --sops-key", found.lacking)
		}
	}
	found.Decryptor, err = decrypt.New(decrypt.Options{}, decrypt.Keys{Own: keys}, spec.IgnoreMAC)
	return found, err
}

func (in *inputs) readKeys(paths []string) error {
	for i, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("--sops-key: %w", err)
		}
		if content, err = text.Decode(content); err != nil {
			return fmt.Errorf("--sops-key: %s: %w", path, err)
		}
		content = yamlfile.Normalize(content)
		name := fmt.Sprintf("%d.agekey", i)
		if bytes.Contains(content, []byte("-----BEGIN PGP")) {
			name = fmt.Sprintf("%d.asc", i)
		}
		if _, err := decrypt.New(decrypt.Options{}, decrypt.Keys{Own: map[string][]byte{name: content}}, false); err != nil {
			return fmt.Errorf("--sops-key: %s holds no age identity and no OpenPGP private key without a passphrase", path)
		}
		in.keys[name] = content
	}
	return nil
}

// readFile takes in a file of manifests, read as a build reads it, and returns its objects.
func (in *inputs) readFile(ctx context.Context, path string, stdin io.Reader, namespace string) ([]manifest.Object, error) {
	read, name := func() ([]byte, error) { return os.ReadFile(path) }, filepath.Base(path)
	if path == "-" {
		read = func() ([]byte, error) { return io.ReadAll(stdin) }
	}
	content, err := read()
	if err != nil {
		return nil, err
	}
	// A build would pass over another ending, and take this name for its own file.
	if filepath.Ext(name) != ".yaml" || strings.EqualFold(name, "kustomization.yaml") {
		name = "input.yaml"
	}
	keys, err := in.decryptor(ctx, nil, &core.Decryption{})
	if err != nil {
		return nil, err
	}
	result, err := render.New(render.Options{}).Render(ctx, render.Request{
		Tree: artifact.FromFiles(map[string][]byte{name: content}), Spec: &kustomizev1.KustomizationSpec{}, Decryptor: keys,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), name+": "))
	}
	if len(result.Objects) == 0 {
		return nil, fmt.Errorf("%s holds no Kubernetes object", path)
	}
	in.secrets.Add(result.Secrets.Values()...)
	objects := make([]manifest.Object, len(result.Objects))
	for i, obj := range result.Objects {
		content := obj.Content()
		if obj.Namespace == "" {
			content.SetNamespace(namespace)
		}
		if objects[i], err = manifest.New(content.Object, path); err != nil {
			return nil, err
		}
		if objects[i], err = fromFlux(objects[i]); err != nil {
			return nil, err
		}
		in.given[objects[i].ID] = objects[i]
	}
	return objects, nil
}

// fromFlux reads an object of Flux's as its parent would translate it.
func fromFlux(obj manifest.Object) (manifest.Object, error) {
	if !flux.IsGroup(obj.Group) {
		return obj, nil
	}
	result := flux.Translate([]manifest.Object{obj})
	if len(result.Withheld) > 0 && flux.IsApp(result.All[0].ID) {
		return obj, errors.New(result.Notes[0].String())
	}
	return result.All[0], nil
}

// scalarsIn returns the keys and values below value, as text.
func scalarsIn(value any) (found []string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, inner := range value {
			found = append(append(found, key), scalarsIn(inner)...)
		}
	case []any:
		for _, inner := range value {
			found = append(found, scalarsIn(inner)...)
		}
	default:
		found = []string{fmt.Sprint(value)}
	}
	return found
}
