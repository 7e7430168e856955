package flux

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/manifest"
)

// Installation is what a build, or a cluster, holds of Flux itself.
type Installation struct {
	// Found says that Flux's controllers are there, with or without limits.
	Found bool
	// Namespace is that of a controller with limits.
	Namespace string
	Limits    cluster.FluxLimits
	// Declared says that the ConfigMap itself is there. Limits are then its content, whatever Flux's flags say.
	Declared bool
}

func isRecord(id manifest.ID) bool {
	return id == manifest.ID{Kind: "ConfigMap", Namespace: cluster.SystemNamespace, Name: cluster.FluxLimitsName}
}

// InstallationIn reads Flux's limits from the notes of a build, which have every part of Flux.
func InstallationIn(notes []Note) (Installation, error) {
	var parts []*unstructured.Unstructured
	for _, note := range notes {
		parts = append(parts, note.Object.Content())
	}
	in, err := InstallationOf(parts)
	return in, cmp.Or(Refusal(notes), err)
}

// InstallationOf takes objects that are known to be Flux's: Deployments, ClusterRoleBindings and FluxInstances.
func InstallationOf(parts []*unstructured.Unstructured) (in Installation, err error) {
	if i := slices.IndexFunc(parts, func(part *unstructured.Unstructured) bool { return isRecord(manifest.IDOf(part)) }); i >= 0 {
		data, _, dataErr := unstructured.NestedStringMap(parts[i].Object, "data")
		limits, err := cluster.ParseFluxLimits(data)
		return Installation{Found: true, Declared: true, Limits: limits}, errors.Join(dataErr, err)
	}
	for _, part := range parts {
		switch part.GetKind() {
		case "Deployment":
			err = in.addDeployment(part)
		case "FluxInstance":
			err = in.addInstance(part)
		case "ClusterRoleBinding":
			in.addBinding(part)
		}
		if err != nil {
			return in, err
		}
	}
	return in, nil
}

// noteLimits adds what a part of Flux says about tenants to its note.
func noteLimits(obj manifest.Object, note Note) Note {
	in, err := InstallationOf([]*unstructured.Unstructured{obj.Content()})
	if err != nil {
		return Note{Outcome: core.TranslationHeld, Message: "Flux's limits on tenants cannot be read from it: " + err.Error(), Unsafe: true}
	}
	if len(in.Limits.Flags) > 0 {
		note.Message += ", and these limits hold for Fairlead: " + DescribeLimits(in.Limits)
	}
	return note
}

// DescribeLimits lists the flags by controller.
func DescribeLimits(limits cluster.FluxLimits) string {
	var parts []string
	for _, controller := range cluster.FluxControllers {
		if flags, found := limits.Flags[controller]; found {
			parts = append(parts, controller+" "+flags.String())
		}
	}
	return strings.Join(parts, "; ")
}

func (in *Installation) addDeployment(deployment *unstructured.Unstructured) error {
	for _, container := range containersOf(deployment) {
		// A shard can have any name, and a mirror any image.
		names := path.Base(textOf(container["image"])) + " " + deployment.GetName()
		i := slices.IndexFunc(cluster.FluxControllers, func(name string) bool { return strings.Contains(names, name) })
		if i < 0 {
			continue
		}
		args := textsOf(slices.Concat(listOf(container["command"]), listOf(container["args"])))
		for _, variable := range mapsAt(container, "env") {
			for j := 0; j < len(args) && variable["valueFrom"] == nil; j++ {
				args[j] = strings.ReplaceAll(args[j], "$("+textOf(variable["name"])+")", textOf(variable["value"]))
			}
		}
		if err := in.addFlags(cluster.FluxControllers[i], deployment.GetNamespace(), args); err != nil {
			return err
		}
	}
	return nil
}

// addFlags reads arguments with the library that Flux uses, so every spelling means what it means there.
func (in *Installation) addFlags(controller, namespace string, args []string) error {
	var parsed cluster.FluxFlags
	flags := pflag.NewFlagSet(controller, pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	parsed.Bind(flags)
	everywhere := flags.Bool("watch-all-namespaces", true, "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if !*everywhere {
		parsed.Namespaces = []string{namespace}
	}
	if applies(controller) {
		in.Found = true
	} else {
		// There the flag picks a cloud identity.
		parsed.DefaultServiceAccount = ""
	}
	if parsed.String() != "" {
		in.Namespace = namespace
	}
	return in.Limits.Tighten(controller, parsed)
}

// applies reports whether a controller applies manifests. Flux's account of the same name is cluster-admin as a rule.
func applies(controller string) bool {
	return controller == cluster.FluxKustomize || controller == cluster.FluxHelm
}

func (in *Installation) addAdmin(namespace, account string) {
	if applies(account) {
		in.Limits.Admins = append(in.Limits.Admins, accountID(namespace, account).String())
	}
}

func (in *Installation) addBinding(binding *unstructured.Unstructured) {
	for _, account := range accountsOf(binding) {
		if roleOf(binding) == "cluster-admin" {
			in.addAdmin(account.Namespace, account.Name)
		}
	}
}

// addInstance works out the arguments that the Flux Operator documents for an instance.
func (in *Installation) addInstance(instance *unstructured.Unstructured) (err error) {
	var lockdown []string
	if multitenant, _, err := unstructured.NestedBool(instance.Object, "spec", "cluster", "multitenant"); err != nil {
		return err
	} else if multitenant {
		account, _, _ := unstructured.NestedString(instance.Object, "spec", "cluster", "tenantDefaultServiceAccount")
		lockdown = []string{"--no-cross-namespace-refs", "--default-service-account=" + cmp.Or(account, "default")}
	}
	patches := mapsAt(instance.Object, "spec.kustomize.patches")
	// Such a patch may take the accounts' rights away.
	narrowed := slices.ContainsFunc(patches, func(patch map[string]any) bool {
		return strings.Contains(fmt.Sprint(patch), "ClusterRoleBinding")
	})
	for _, controller := range cluster.FluxControllers {
		args := slices.Clone(lockdown)
		for i, patch := range patches {
			if args, err = patchArgs(args, controller, patch); err != nil {
				return fmt.Errorf("spec.kustomize.patches[%d]: %w", i, err)
			}
		}
		if err := in.addFlags(controller, instance.GetNamespace(), args); err != nil {
			return err
		}
		if !narrowed {
			in.addAdmin(instance.GetNamespace(), controller)
		}
	}
	return nil
}

// patchArgs returns a controller's arguments after one patch. The operator's own arguments
// are not known, so an operation on one by its index counts as an addition, or not at all.
func patchArgs(args []string, controller string, patch map[string]any) ([]string, error) {
	var body any
	if err := yaml.Unmarshal([]byte(textOf(patch["patch"])), &body); err != nil {
		return nil, errors.New("it is not valid YAML")
	}
	target, hasTarget := patch["target"].(map[string]any)
	if merge, isMerge := body.(map[string]any); !hasTarget && isMerge {
		name, _, _ := unstructured.NestedString(merge, "metadata", "name")
		target = map[string]any{"kind": merge["kind"], "name": name}
	}
	if selected, err := selectsDeployment(target, controller); !selected || err != nil {
		return args, err
	}
	for _, container := range mapsAt(body, "spec.template.spec.containers") {
		if container["args"] != nil && container["name"] == "manager" {
			args = textsOf(listOf(container["args"]))
		}
	}
	for _, operation := range mapsAt(listOf(body), "") {
		switch at, value := textOf(operation["path"]), operation["value"]; {
		case operation["op"] != "add" && operation["op"] != "replace":
		case strings.HasSuffix(at, "/containers/0/args"):
			args = textsOf(listOf(value))
		case strings.Contains(at, "/containers/0/args/"):
			args = append(args, textOf(value))
		}
	}
	return args, nil
}

func selectsDeployment(target map[string]any, controller string) (bool, error) {
	for field, value := range map[string]string{"kind": "Deployment", "name": controller} {
		if matches, err := regexp.MatchString("^(?:"+cmp.Or(textOf(target[field]), ".*")+")$", value); !matches {
			return false, err
		}
	}
	selector, err := labels.ParseToRequirements(textOf(target["labelSelector"]))
	// Any other label may be on all of the Deployments.
	const component = "app.kubernetes.io/component"
	return !slices.ContainsFunc(selector, func(requirement labels.Requirement) bool {
		return requirement.Key() == component && !requirement.Matches(labels.Set{component: controller})
	}), err
}
