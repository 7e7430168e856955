package kustomize

import (
	"bufio"
	"bytes"
	"errors"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/text"
	"fairlead.dev/internal/text/sopsfile"
	"fairlead.dev/internal/text/yamlfile"
)

// generator stages the inputs of one ConfigMap or Secret generator.
type generator struct {
	*folder
	secret        bool
	keepEncrypted bool
}

func (f *folder) stageGenerators() error {
	stage := func(kind string, args *types.GeneratorArgs) error {
		args.Options = types.MergeGlobalOptionsIntoLocal(args.Options, f.GeneratorOptions)
		return f.stageGenerator(args, declaration{kind: kind, name: args.Name, file: f.file, line: f.lineOf(args.Name)})
	}
	for i := range f.ConfigMapGenerator {
		if err := stage("ConfigMap", &f.ConfigMapGenerator[i].GeneratorArgs); err != nil {
			return err
		}
	}
	for i := range f.SecretGenerator {
		if err := stage("Secret", &f.SecretGenerator[i].GeneratorArgs); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) stageGenerator(args *types.GeneratorArgs, origin declaration) error {
	if args.Options == nil {
		args.Options = &types.GeneratorOptions{}
	}
	if args.Options.Annotations == nil {
		args.Options.Annotations = map[string]string{}
	}
	args.Options.Annotations[originAnnotation] = f.declare(origin)
	// A misspelt directive is reported later, with the object.
	directives, _ := manifest.ReadDirectives(args.Options.Labels, args.Options.Annotations)
	g := generator{folder: f, secret: origin.kind == "Secret", keepEncrypted: directives.NoDecrypt}
	if err := f.stageEach(args.LiteralSources, g.checkLiteral); err != nil {
		return err
	}
	if err := f.stageEach(args.FileSources, g.stageFile); err != nil {
		return err
	}
	return f.stageEach(args.EnvSources, g.stageEnv)
}

func (g generator) checkLiteral(literal string) (string, error) {
	key, value, found := strings.Cut(literal, "=")
	if !found || key == "" {
		return "", errors.New("a literal must be key=value")
	}
	g.note(strings.Trim(value, `"'`))
	return literal, nil
}

func (g generator) stageFile(source string) (string, error) {
	key, reference, named := strings.Cut(source, "=")
	if !named {
		key, reference = path.Base(source), source
	}
	in, content, err := g.read(reference)
	if err != nil {
		return "", err
	}
	// kustomize parses a value as YAML to see whether it needs quotes.
	if err := yamlfile.CheckDensity(in.name, content); err != nil {
		return "", err
	}
	g.note(string(content))
	return key + "=" + g.overlay.add(in.name, content), nil
}

func (g generator) stageEnv(reference string) (string, error) {
	in, content, err := g.read(reference)
	if err != nil {
		return "", err
	}
	if content, err = text.Decode(content); err != nil {
		return "", &yamlfile.Error{Path: in.name, Err: err}
	}
	content = yamlfile.Normalize(content)
	number := 0
	for line := range bytes.Lines(content) {
		if number++; len(line) >= bufio.MaxScanTokenSize {
			// kustomize would drop this line and all after it in silence.
			return "", yamlfile.Errorf(in.name, number, "the line is longer than 64 KiB: use files instead of envs")
		}
		if key, value, found := bytes.Cut(line, []byte("=")); found && !bytes.HasPrefix(bytes.TrimSpace(key), []byte("#")) {
			g.note(strings.TrimSuffix(string(value), "\n"))
		}
	}
	return g.overlay.add(in.name, content), nil
}

// read returns an input byte for byte, or its plain text if it is encrypted.
func (g generator) read(reference string) (input, []byte, error) {
	in, err := g.resolve(reference)
	if err != nil {
		return in, nil, err
	}
	content, err := g.bytes(in)
	if err != nil || g.keepEncrypted {
		return in, content, err
	}
	// What is not text is no SOPS file.
	if decoded, err := text.Decode(content); err == nil && bytes.Contains(decoded, []byte(sopsfile.ValuePrefix)) {
		if decoded = yamlfile.Normalize(decoded); sopsfile.IsEncrypted(decoded) {
			plain, err := g.decrypt(in, decoded)
			return in, plain, err
		}
	}
	return in, content, nil
}

func (g generator) note(value string) {
	if g.secret {
		g.Secrets.Add(value)
	}
}

var errHelmCharts = errors.New("helmCharts is not supported, because it runs the helm program: use a HelmRelease")
