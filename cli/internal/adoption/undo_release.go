package adoption

import (
	"context"
	"reflect"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/view/model"
)

// releaseBack undoes what Flux would leave as it is until its next upgrade: translated roles, and the labels on Helm's records.
// A suspended helm-controller does not hand a release back by itself, and a broken one cannot.
func (a *Adoption) releaseBack(ctx context.Context, target *cluster.Target, p *pair, holdings []holding) error {
	hr, stored, err := a.newestRevision(ctx, p.ours)
	if stored == nil {
		return err
	}
	ours := owners[helmReleaseKind].ours
	for _, document := range releaseutil.SplitManifests(stored.Manifest) {
		for _, h := range holdings {
			if h.Group != rbacv1.GroupName || ours.ownerOf(h.live) != p.name() {
				continue
			}
			if rules := rulesAsWritten(document, h); rules != nil {
				if err := patchAs(ctx, target.Endpoint(h.Location), flux.HelmFieldManager, h.live, fields{"rules": rules}); err != nil {
					return err
				}
			}
		}
	}

	secrets := target.Client.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(hr.WantedRelease().StorageNamespace)
	selector := labels.Merge(ours.labels.For(tracker.Owner{NamespacedName: p.name()}), labels.Set{"owner": "helm", "name": stored.Name})
	records, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	for i := 0; err == nil && i < len(records.Items); i++ {
		gone := fields{}
		for key := range records.Items[i].GetLabels() {
			if domain, _, _ := strings.Cut(key, "/"); domain == core.Domain || core.IsFairleadGroup(domain) {
				gone[key] = nil
			}
		}
		err = patchAs(ctx, secrets, flux.HelmFieldManager, &records.Items[i], fields{"metadata": fields{"labels": gone}})
	}
	return err
}

// hasBeenReplaced reports whether Fairlead's newest revision is of another release or chart than Flux's was.
func hasBeenReplaced(p *pair) bool {
	target := func(hr *unstructured.Unstructured) (found [4]string) {
		if newest := model.StatusOf(hr).History; len(newest) > 0 {
			found = [...]string{text(hr, "status", "storageNamespace"), newest[0].Namespace, newest[0].Name, newest[0].ChartName}
		}
		return found
	}
	return target(p.ours) != [4]string{} && target(p.ours) != target(p.theirs)
}

// rulesAsWritten returns the rules of a manifest if it is that of a role, and the live role has them in translation.
func rulesAsWritten(document string, role holding) any {
	var content map[string]any
	if !strings.Contains(document, "fluxcd.io") || yaml.Unmarshal([]byte(document), &content) != nil {
		return nil
	}
	written, err := manifest.New(content, "")
	if err != nil || written.GroupKind() != role.GroupKind() || written.Name != role.Name {
		return nil
	}
	live, translated := role.live.Object["rules"], flux.Translate([]manifest.Object{written}).All[0].Content().Object["rules"]
	if !reflect.DeepEqual(live, translated) || reflect.DeepEqual(live, content["rules"]) {
		return nil
	}
	return content["rules"]
}
