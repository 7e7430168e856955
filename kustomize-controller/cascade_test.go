package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/testenv"
)

func statefulSet(whenDeleted, size string) string {
	return strings.Replace(deployment("db", "db"), "Deployment", "StatefulSet", 1) + fmt.Sprintf(`  persistentVolumeClaimRetentionPolicy: {whenDeleted: %s}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}]
`, whenDeleted, size)
}

func TestTheGuardGoesByWhatADeletionTakesAlong(t *testing.T) {
	for name, c := range map[string]struct {
		goes, ref string
		// owners lead from the claim to ref.
		owners []string
		lost   string
	}{
		"a StatefulSet that deletes its claims": {goes: statefulSet("Delete", "1Gi"), ref: "StatefulSet/db", lost: "StatefulSet/@NS@/db"},
		"a StatefulSet that keeps them":         {goes: statefulSet("Retain", "1Gi"), ref: "StatefulSet/db"},
		"such a StatefulSet in a child":         {goes: kustomization("child", ""), ref: "StatefulSet/db", lost: "StatefulSet/@NS@/db"},
		"an operator's object that owns a claim": {
			goes: widget("db", "size: 1"), ref: "Widget/db", owners: []string{"Widget/db"}, lost: "PersistentVolumeClaim/@NS@/data",
		},
		"one that owns it through another": {
			goes: widget("db", "size: 1"), ref: "Widget/db", owners: []string{"ConfigMap/between", "Widget/db"}, lost: "PersistentVolumeClaim/@NS@/data",
		},
		"a cluster-scoped owner": {
			goes: clusterRole("@NS@"), ref: "ClusterRole/@NS@", owners: []string{"ConfigMap/between", "ClusterRole/@NS@"}, lost: "PersistentVolumeClaim/@NS@/data",
		},
		"one beside another's claim": {goes: widget("db", "size: 1"), ref: "Widget/db", owners: []string{"ConfigMap/between"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t)
			p.commit(files{"app/crd.yaml": widgetCRD, "app/goes.yaml": c.goes, "child/db.yaml": statefulSet("Delete", "1Gi")})
			p.deploy("app", "")
			p.AwaitField(c.ref, "metadata.deletionTimestamp", "<nil>")
			p.Apply(claim("data", "fast"))
			p.Apply(configMap("between", "1"))
			for i, owner := range c.owners {
				p.SetOwner(append([]string{"PersistentVolumeClaim/data"}, c.owners...)[i], owner)
			}

			p.commit(files{"app/goes.yaml": removed})
			if c.lost != "" {
				plan := p.awaitPlan("app", "data could be lost with "+p.Fill(c.lost))
				p.Live(c.ref)
				p.approve("app", plan.ID)
			}
			p.AwaitDeleted(c.ref)
			p.await("app", p.applied, synced)
		})
	}
}

func TestForceNeedsApprovalToRecreateTheOwnerOfAClaim(t *testing.T) {
	for name, spec := range map[string]string{"automatic": "", "manual": manual} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t)
			p.commit(files{"app/db.yaml": statefulSet("Delete", "1Gi")})
			p.deploy("app", "force: true")
			p.declare("app", spec+"force: true")
			p.await("app", p.applied)
			p.Apply(claim("data", "fast"))
			p.SetOwner("PersistentVolumeClaim/data", "StatefulSet/db")
			uid := p.Live("StatefulSet/db").GetUID()

			p.commit(files{"app/db.yaml": statefulSet("Delete", "2Gi")})
			plan := p.await("app", outOfSync("AwaitingApproval", "data could be lost", "PersistentVolumeClaim/")).Status.Plan
			p.WantField("StatefulSet/db", "metadata.uid", string(uid))
			p.approve("app", plan.ID)
			p.await("app", p.applied, synced)
			if p.Live("StatefulSet/db").GetUID() == uid {
				t.Error("it was not recreated")
			}
		})
	}
}

func TestForceDoesNotGetAroundAdmission(t *testing.T) {
	const refusal = "the value is immutable, and cannot be modified"
	byWebhook := func(status metav1.Status) func(*project) {
		return func(p *project) {
			p.AddWebhook(`{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}`,
				func(*admissionv1.AdmissionRequest) *metav1.Status { return &status })
		}
	}
	for name, refuse := range map[string]func(*project){
		"a webhook": byWebhook(metav1.Status{Message: refusal}),
		"a webhook that answers like the server": byWebhook(metav1.Status{
			Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: refusal,
			Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: metav1.CauseTypeFieldValueInvalid, Field: "data", Message: refusal}}},
		}),
		"a policy": func(p *project) {
			p.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: @NS@}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]},
  validations: [{expression: "object.metadata.namespace != '@NS@'", message: '` + refusal + `'}]}}`)
			p.Apply("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: @NS@}, spec: {policyName: @NS@, validationActions: [Deny]}}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t)
			p.commit(files{"app/a.yaml": configMap("a", "1")})
			p.deploy("app", "force: true")
			uid := p.Live("ConfigMap/a").GetUID()
			refuse(p)
			testenv.Eventually(t, func() error {
				if err := p.TryApply(configMap("a", "probe"), client.DryRunAll); err == nil || !strings.Contains(err.Error(), refusal) {
					return fmt.Errorf("the refusal is not in force yet (%w)", err)
				}
				return nil
			})
			p.commit(files{"app/a.yaml": configMap("a", "2")})
			ks := p.await("app", failing(meta.ReconciliationFailedReason, refusal))
			p.WantField("ConfigMap/a", "metadata.uid", string(uid))
			if text := fmt.Sprint(ks.Status.Conditions); strings.Contains(text, "spec.force") {
				t.Errorf("force is advised: %s", text)
			}
		})
	}
}

func TestTheGuardFollowsAnAppThatAnOperatorOwns(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/crd.yaml": widgetCRD, "app/goes.yaml": widget("tenant", "size: 1"), "child/claim.yaml": claim("data", "fast")})
	p.deploy("app", "")
	p.deploy("child", "")
	p.SetOwner("Kustomization/child", "Widget/tenant")

	p.commit(files{"app/goes.yaml": removed})
	p.awaitPlan("app", p.Fill("data could be lost with PersistentVolumeClaim/@NS@/data"))
	p.Live("Widget/tenant")
}

func TestTheGuardKnowsLittleOfAChildInAnotherCluster(t *testing.T) {
	hub := parallelProject(t)
	spoke := hub.sharedSpoke()
	spoke.commit(files{"far/claim.yaml": claim("data", "fast")})
	hub.commit(files{
		"app/a.yaml": configMap("a", "1"), "db/db.yaml": statefulSet("Retain", "1Gi"), "fleet/far.yaml": kustomization("far", ""),
		"app/fleet.yaml": kustomization("fleet", toRemote),
		"app/dbs.yaml":   documents(kustomization("db1", "path: db"), kustomization("db2", "path: db\n"+toRemote)),
	})
	hub.deploy("app", "")
	for _, name := range []string{"fleet", "db1", "db2"} {
		hub.await(name, hub.applied)
	}
	spoke.await("far", spoke.applied)

	t.Log("an app there may have claims")
	hub.commit(files{"app/fleet.yaml": removed})
	hub.awaitPlan("app", hub.Fill("data could be lost with Kustomization/@NS@/far"))

	t.Log("a harmless namesake here vouches for nothing there")
	hub.commit(files{"app/fleet.yaml": kustomization("fleet", toRemote), "app/dbs.yaml": removed})
	hub.awaitPlan("app", hub.Fill("data could be lost with StatefulSet/@NS@/db"))
}
