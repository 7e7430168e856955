package desired

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/source/sources"
)

// Inputs are all that a build depends on, read at one moment.
type Inputs struct {
	Source sources.Source
	// ID changes whenever an input does. It covers the versions of Secrets, not their values.
	ID string
	// Versions are those of the ConfigMaps and Secrets in substituteFrom.
	Versions []string

	owner *kustomizev1.Kustomization
	// settings is the part of ID that is not the artifact.
	settings     [sha256.Size]byte
	keys         keyring.Keys
	variables    map[string]string
	secretValues []string
	// secretVariables are the names of the variables that come from Secrets.
	secretVariables []string
}

// SourceOf names the source of ks.
func SourceOf(ks *kustomizev1.Kustomization) sources.Ref {
	ref := ks.Spec.SourceRef
	return sources.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, ks.Namespace), Name: ref.Name}
}

// AccessOf says where and as whom ks applies.
func AccessOf(ks *kustomizev1.Kustomization) cluster.Access {
	return cluster.Access{Namespace: ks.Namespace, ServiceAccountName: ks.Spec.ServiceAccountName, KubeConfig: ks.Spec.KubeConfig, Kustomization: ks.Name}
}

// Source returns the source of ks, if ks may use it.
func (b *Builder) Source(ctx context.Context, sub *watch.Subscriber, ks *kustomizev1.Kustomization) (sources.Source, error) {
	ref := SourceOf(ks)
	if err := b.Tenancy.CheckAccess(ctx, sub, ks.Namespace, ref.Kind, ref.Namespace, ref.Name); err != nil {
		return sources.Source{}, err
	}
	return b.Sources.Get(ctx, sub, ref)
}

// Gather reads the Secrets and ConfigMaps that ks refers to. It costs no request once they are watched.
func (b *Builder) Gather(ctx context.Context, sub *watch.Subscriber, ks *kustomizev1.Kustomization, source sources.Source) (Inputs, error) {
	spec, err := json.Marshal(ks.Spec)
	if err != nil {
		return Inputs{}, err
	}
	inputs := Inputs{Source: source, owner: ks}
	if inputs.keys, err = b.Keyring.Read(ctx, sub, ks.Namespace, ks.Spec.Decryption); err != nil {
		return Inputs{}, err
	}
	if inputs.Versions, err = b.gatherVariables(ctx, sub, &inputs); err != nil {
		return Inputs{}, fmt.Errorf("postBuild.substituteFrom: %w", err)
	}
	// Another cluster has other schemas, and what it lacks is a change, not drift.
	host, err := cluster.HostOf(ctx, b.Refs, sub, ks.Namespace, ks.Spec.KubeConfig)
	if err != nil {
		return Inputs{}, err
	}
	inputs.settings = sha256.Sum256(fmt.Appendln(spec, ks.Namespace, host, inputs.keys.Versions, inputs.Versions))
	sum := sha256.Sum256(fmt.Appendln(inputs.settings[:], source.Artifact.Digest, source.Artifact.Revision, source.Artifact.Metadata[sourcev1.OriginRevisionKey]))
	inputs.ID = fmt.Sprintf("%x", sum[:12])
	return inputs, nil
}

func (b *Builder) gatherVariables(ctx context.Context, sub *watch.Subscriber, inputs *Inputs) ([]string, error) {
	postBuild := inputs.owner.Spec.PostBuild
	if postBuild == nil {
		return nil, nil
	}
	var versions []string
	inputs.variables = map[string]string{}
	for _, ref := range postBuild.SubstituteFrom {
		read := b.Refs.ConfigMap
		if ref.Kind == "Secret" {
			read = b.Refs.Secret
		}
		data, err := read(ctx, sub, inputs.owner.Namespace, ref.Name)
		if err != nil && (!ref.Optional || !errors.Is(err, refs.ErrNotFound)) {
			return nil, err
		}
		versions = append(versions, data.Version)
		for name, value := range data.Entries {
			inputs.variables[name] = string(value)
			if ref.Kind == "Secret" {
				inputs.secretValues = append(inputs.secretValues, string(value))
				inputs.secretVariables = append(inputs.secretVariables, name)
			}
		}
	}
	maps.Copy(inputs.variables, postBuild.Substitute)
	return versions, nil
}

func (i Inputs) substitutes() bool {
	postBuild := i.owner.Spec.PostBuild
	return postBuild != nil && (len(i.variables) > 0 || postBuild.SubstituteStrategy == kustomizev1.SubstituteAlways)
}

// UsesSecrets reports whether a build of ks can decrypt or substitute a secret value.
func UsesSecrets(ks *kustomizev1.Kustomization) bool {
	if postBuild := ks.Spec.PostBuild; postBuild != nil {
		for _, ref := range postBuild.SubstituteFrom {
			if ref.Kind == "Secret" {
				return true
			}
		}
	}
	return ks.Spec.Decryption != nil
}
