package adoption

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/manifest"
)

const (
	kustomizeController = "kustomize-controller"
	helmController      = "helm-controller"
	sourceController    = "source-controller"
)

// controllers names Fairlead's controller for each of Flux's groups. Flux's have the same names, but for the two that Fairlead folds in.
var controllers = map[string]string{
	flux.SourceGroup: sourceController, flux.ExtensionsGroup: sourceController, flux.KustomizeGroup: kustomizeController,
	flux.HelmGroup: helmController, flux.ImageGroup: "image-automation-controller", flux.NotificationGroup: "notification-controller",
}

var foldedIn = map[string]string{"source-watcher": sourceController, "image-reflector-controller": controllers[flux.ImageGroup]}

// programs holds the Deployments of both tools, by the name of Fairlead's controller.
type programs struct {
	theirs map[string][]*unstructured.Unstructured
	ours   map[string]*unstructured.Unstructured
}

func (a *Adoption) findPrograms(ctx context.Context) (programs, error) {
	found := programs{theirs: map[string][]*unstructured.Unstructured{}, ours: map[string]*unstructured.Unstructured{}}
	list, err := a.own.Client.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return found, fmt.Errorf("looking for the controllers: %w", err)
	}
	for i := range list.Items {
		switch deployment, partOf := &list.Items[i], list.Items[i].GetLabels()[core.PartOfLabel]; {
		case partOf == "fairlead" && deployment.GetNamespace() == installation.Namespace:
			found.ours[deployment.GetName()] = deployment
		case flux.IsPart(deployment):
			name := controllerIn(deployment)
			found.theirs[name] = append(found.theirs[name], deployment)
		}
	}
	return found, nil
}

// controllerIn also goes by the image, since a shard can have any name.
func controllerIn(deployment *unstructured.Unstructured) string {
	names := deployment.GetName()
	var spec appsv1.DeploymentSpec
	_ = decode(deployment, &spec, "spec") // The server has checked the types.
	for _, container := range spec.Template.Spec.Containers {
		names += " " + path.Base(container.Image)
	}
	for theirs, ours := range foldedIn {
		names = strings.ReplaceAll(names, theirs, ours)
	}
	for _, name := range slices.Sorted(maps.Values(controllers)) {
		if strings.Contains(names, name) {
			return name
		}
	}
	return ""
}

func hasPods(deployment *unstructured.Unstructured) bool {
	if deployment == nil {
		return false
	}
	wanted, _, _ := unstructured.NestedInt64(deployment.Object, "spec", "replicas")
	present, _, _ := unstructured.NestedInt64(deployment.Object, "status", "replicas")
	return wanted+present > 0
}

// preflight refuses what can be told without asking a controller.
func (a *Adoption) preflight(ctx context.Context, c *census) error {
	if !slices.ContainsFunc(c.pairs, func(p *pair) bool { return p.theirs != nil || p.mark() != "" }) {
		return errors.New("the cluster has no objects of Flux's; check --context")
	}
	if slices.ContainsFunc(c.pairs, func(p *pair) bool { return p.phase() == handedBack || p.mark() == leaving }) {
		return errors.New(`an undo was interrupted; finish it with "fairlead flux adopt --undo" first`)
	}
	found, err := a.findPrograms(ctx)
	if err != nil {
		return err
	}
	if len(found.ours) == 0 {
		return errors.New(`the cluster has no Fairlead installed; run "fairlead install" first`)
	}
	var causes []string
	for _, p := range c.where((*pair).isOpen) {
		if id, known := flux.Counterpart(p.ID); known {
			if _, served := a.kinds[id.GroupKind()]; !served {
				causes = append(causes, fmt.Sprintf(`Fairlead's CRD for %s is not installed; run "fairlead install"`, id.Kind))
			}
			causes = append(causes, found.objections(controllers[p.Group])...)
		}
	}
	for _, name := range []string{kustomizeController, helmController} {
		if a.FluxStopped && slices.ContainsFunc(found.theirs[name], hasPods) {
			causes = append(causes, fmt.Sprintf("--flux-stopped is given, but Flux's %s is not scaled to zero", name))
		}
	}
	slices.Sort(causes)
	return refuse(append(slices.Compact(causes), c.objections()...))
}

// objections says why one of Fairlead's controllers cannot stand in for Flux's.
func (found programs) objections(name string) (causes []string) {
	ours := found.ours[name]
	switch {
	case ours == nil:
		return []string{fmt.Sprintf(`Fairlead's %s is not installed; run "fairlead install"`, name)}
	case !hasPods(ours):
		causes = append(causes, fmt.Sprintf("Fairlead's %s is scaled to zero", name))
	case health.Assess(ours, nil).Message != "":
		causes = append(causes, fmt.Sprintf("Fairlead's %s is not ready: %s", name, health.Assess(ours, nil).Message))
	}
	return causes
}

// objections names the objects of Flux's that cannot get a counterpart.
func (c *census) objections() (causes []string) {
	for _, p := range c.where((*pair).isOpen) {
		switch {
		case p.theirs.GetDeletionTimestamp() != nil:
			causes = append(causes, p.String()+" is being deleted; let Flux finish that first")
		case !p.needsCounterpart():
		case p.Kind == sourcev1.ExternalArtifactKind:
			causes = append(causes, p.String()+" is held: another controller publishes it, and only to Flux's object")
		case p.ours != nil && p.mark() == "":
			causes = append(causes, fmt.Sprintf("Fairlead has a %s of its own; delete or rename one of the two", manifest.IDOf(p.ours)))
		default:
			if _, _, err := translate(p.theirs); err != nil {
				causes = append(causes, err.Error())
			}
		}
	}
	return causes
}
