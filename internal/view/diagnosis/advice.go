package diagnosis

import (
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/view/model"
)

const releaseAdvice = "Correct the chart or its values. To try again as it is, reconcile the HelmRelease."

// causes says, for a reason of the Ready condition, which layer it belongs to and what to do.
var causes = map[string]struct{ layer, advice string }{
	"AuthenticationFailed":          {"source", "Check the Secret that spec.secretRef names."},
	"VerificationFailed":            {"source", "Sign the revision with a trusted key, or check spec.verify."},
	core.SourceNotReadyReason:       {"source", "Wait for the source to have an artifact."},
	meta.ArtifactFailedReason:       {"source", "Check that what the message names exists, and that source-controller runs."},
	meta.DependencyNotReadyReason:   {"dependency", "Make the dependency ready, or check spec.dependsOn."},
	core.DependencyCycleReason:      {"dependency", "Take one reference out of the cycle."},
	meta.BuildFailedReason:          {"build", `Correct the file or setting that the message names; "fairlead build" tries a checkout before you push.`},
	meta.InvalidPathReason:          {"build", "Correct spec.path, or push that folder."},
	meta.InvalidCELExpressionReason: {"build", "Correct the expression that the message names."},
	"ValuesFailed":                  {"build", "Create or correct what spec.valuesFrom names."},
	core.AccessDeniedReason:         {"access", "Keep references within the namespace, or ask the cluster's owner for the right."},
	"ClusterUnavailable":            {"access", "Check the Secret that spec.kubeConfig names, and that its cluster answers."},
	meta.ReconciliationFailedReason: {"apply", "Correct the manifest that the message names, or give the service account the right that it lacks."},
	"OwnershipConflict":             {"apply", "Remove the object from one of its two owners."},
	"InstallFailed":                 {"release", releaseAdvice},
	"UpgradeFailed":                 {"release", releaseAdvice},
	meta.HealthCheckFailedReason:    {layer: "workload"},
}

// Command is the command line that does verb to an object.
func Command(verb string, ref model.Ref) string {
	return fmt.Sprintf("fairlead %s %s/%s -n %s", verb, strings.ToLower(ref.Kind), ref.Name, ref.Namespace)
}

func describe(ref model.Ref) string {
	command := fmt.Sprintf("kubectl describe %s/%s", strings.ToLower(ref.Kind), ref.Name)
	if ref.Namespace == "" {
		return command
	}
	return command + " -n " + ref.Namespace
}

func podAdvice(pod model.Ref, trouble string) string {
	logs := fmt.Sprintf("kubectl logs %s -n %s --all-containers", pod.Name, pod.Namespace)
	for _, known := range [][2]string{
		{"CrashLoopBackOff", "Read why it exits: " + logs + " --previous"},
		{"exit code", "Read why it exited: " + logs},
		{"Unschedulable", "Lower its requests, or check its node selector, tolerations and volumes."},
		{"CreateContainerConfigError", "Create the Secret or ConfigMap that it needs."},
		{"Image", "Check the image's name and tag, and the pod's pull secret."},
	} {
		if strings.Contains(trouble, known[0]) {
			return known[1]
		}
	}
	return "See its events: " + describe(pod)
}
