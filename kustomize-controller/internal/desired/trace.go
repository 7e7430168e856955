package desired

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
)

const digestBytes = 8

// trace finds where the secret values of one build have gone.
type trace struct {
	inputs Inputs
	plain  plainText
	// templates are the objects before substitution, in the same order.
	templates []manifest.Object
	// decrypted is nil without decryption. It may hold the data of plain Secrets too.
	decrypted *redact.Set
}

func newTrace(inputs Inputs, tree *artifact.Tree, rendered *render.Result) trace {
	t := trace{inputs: inputs, plain: plainText{tree, &inputs.owner.Spec}, templates: rendered.Objects}
	if inputs.owner.Spec.Decryption != nil {
		t.decrypted = rendered.Secrets
	}
	return t
}

func (t trace) secretNames(objects []manifest.Object) *redact.Set {
	var all []string
	for _, template := range t.templates {
		all = append(all, template.Name, template.Namespace)
	}
	decrypted := t.plain.secretsIn(strings.Join(all, "\n"), t.decrypted)
	names := &redact.Set{}
	note := func(template, name string) {
		if name != template && t.usesSecretVariable(template) || holds(template, decrypted) {
			names.Add(name)
		}
	}
	for i, obj := range objects {
		note(t.templates[i].Name, obj.Name)
		note(t.templates[i].Namespace, obj.Namespace)
	}
	return names
}

// digests uses the key for each object whose plain digest would allow guessing a secret value. Without one, it leaves those out.
func (t trace) digests(objects []manifest.Object, loadKey func() (plankey.Key, error)) (map[manifest.ID]string, error) {
	digests := map[manifest.ID]string{}
	for i, obj := range objects {
		if needed := !t.inputs.owner.Spec.SelfHeals() || health.HasTTL(obj); !needed {
			continue
		}
		sum, template := obj.Hash(), t.templates[i]
		text := string(appendScalars(nil, template.Content().Object))
		substituted := sum != template.Hash() && t.usesSecretVariable(text)
		if isSecret := obj.Group == "" && obj.Kind == "Secret"; !isSecret && !substituted && !holds(text, t.decrypted) {
			digests[obj.ID] = hex.EncodeToString(sum[:digestBytes])
		} else if loadKey != nil {
			key, err := loadKey()
			if err != nil {
				return nil, err
			}
			digests[obj.ID] = key.Digest(sum[:])[:2*digestBytes]
		}
	}
	return digests, nil
}

func (t trace) usesSecretVariable(template string) bool {
	return slices.ContainsFunc(t.inputs.secretVariables, func(name string) bool {
		return strings.Contains(template, "${"+name) || strings.Contains(template, "${#"+name)
	})
}

func holds(text string, secrets *redact.Set) bool { return secrets.Text(text) != text }

// appendScalars writes keys and values line by line, without the escapes that would hide a value.
func appendScalars(text []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			text = appendScalars(fmt.Appendln(text, key), item)
		}
	case []any:
		for _, item := range value {
			text = appendScalars(text, item)
		}
	default:
		text = fmt.Appendln(text, value)
	}
	return text
}

// plainText is what anyone can read who has the source and the spec. A name that
// stands there reveals nothing, even if a Secret's user name is the same word.
type plainText struct {
	tree *artifact.Tree
	spec *kustomizev1.KustomizationSpec
}

// secretsIn returns those of values that text holds, and that are not plain text.
func (p plainText) secretsIn(text string, values *redact.Set) *redact.Set {
	found := &redact.Set{}
	for _, value := range values.Values() {
		one := &redact.Set{}
		if one.Add(value); holds(text, one) && !p.shows(value, one) {
			found.Add(value)
		}
	}
	return found
}

func (p plainText) shows(value string, asSet *redact.Set) bool {
	shows := func(content []byte, err error) bool {
		return err == nil && strings.Contains(string(content), value) && holds(string(content), asSet)
	}
	return shows(json.Marshal(p.spec)) || slices.ContainsFunc(p.tree.Files(""), func(name string) bool { return shows(p.tree.ReadFile(name)) })
}

// decryptionWitness remembers what a build has decrypted, since a failed build
// does not say, and its error may name an object by a decrypted name.
type decryptionWitness struct {
	render.Decryptor
	values redact.Set
}

// Decrypt implements render.Decryptor.
func (w *decryptionWitness) Decrypt(ctx context.Context, path string, content []byte, secrets *redact.Set) ([]byte, error) {
	var found redact.Set
	plain, err := w.Decryptor.Decrypt(ctx, path, content, &found)
	secrets.Add(found.Values()...)
	w.values.Add(found.Values()...)
	return plain, err
}

func (w *decryptionWitness) mask(err error, plain plainText) error {
	if err == nil {
		return nil
	}
	return plain.secretsIn(err.Error(), &w.values).Error(err)
}
