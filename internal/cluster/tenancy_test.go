package cluster

import (
	"testing"

	"fairlead.dev/api/core"
)

func TestWhichAccountAnAppActsAs(t *testing.T) {
	admins := []string{"ServiceAccount/flux/kustomize-controller", "Kustomization/flux/root"}
	limited, lockedDown, remote := FluxFlags{DefaultServiceAccount: "tenant"}, Tenancy{DefaultServiceAccount: "default"}, &core.KubeConfig{}
	for _, c := range []struct {
		reason string
		own    Tenancy
		flux   FluxFlags
		access Access
		want   string
	}{
		{"Without limits it is the controller.", Tenancy{}, FluxFlags{}, Access{Namespace: "team"}, ""},
		{"Flux's default holds.", lockedDown, limited, Access{Namespace: "team"}, "tenant"},
		{"Flux's default holds with a kubeconfig.", Tenancy{}, limited, Access{Namespace: "team", KubeConfig: remote}, "tenant"},
		{"The flag's default does not.", lockedDown, FluxFlags{}, Access{Namespace: "team", KubeConfig: remote}, ""},
		{"Flux's account need not exist.", Tenancy{}, limited, Access{Namespace: "flux", ServiceAccountName: "kustomize-controller"}, ""},
		{"It must when locked down.", lockedDown, limited, Access{Namespace: "flux", ServiceAccountName: "kustomize-controller"}, "kustomize-controller"},
		{"Its name means nothing elsewhere.", Tenancy{}, limited, Access{Namespace: "team", ServiceAccountName: "kustomize-controller"}, "kustomize-controller"},
		{"The root is not locked out.", Tenancy{}, limited, Access{Namespace: "flux", Kustomization: "root"}, ""},
		{"The root's name means nothing elsewhere.", Tenancy{}, limited, Access{Namespace: "team", Kustomization: "root"}, "tenant"},
		{"What Flux did not watch does not run.", Tenancy{}, FluxFlags{Namespaces: []string{"flux"}}, Access{Namespace: "team"}, "refused"},
	} {
		got, err := c.own.account(c.flux, admins, c.access)
		if err != nil {
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%s Got %q.", c.reason, got)
		}
	}
}
