package cloud

import (
	"context"
	"encoding/base64"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"fairlead.dev/api/core"
)

func TestOnlyACloudsOwnHostsGetALogin(t *testing.T) {
	t.Setenv("AZURE_AUTHORITY_HOST", "")
	for provider, hosts := range map[core.CloudProvider]map[string]bool{
		core.ProviderAWS: {
			"123456789012.dkr.ecr.us-east-1.amazonaws.com": true, "123456789012.dkr.ecr-fips.us-gov-west-1.amazonaws.com": true,
			"123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn": true, "123456789012.dkr-ecr.eu-west-1.on.aws": true,
			"123456789012.dkr.ecr.us-east-1.amazonaws.com.evil.test": false,
			// These would be a customer's buckets.
			"123456789012.dkr.ecr.s3.amazonaws.com": false, "123456789012.dkr.ecr.s3-us-west-2.amazonaws.com": false,
		},
		core.ProviderAzure: {"team.azurecr.io": true, "team.azurecr.cn": false, "team.azurecr.io:8443": false, "teamazurecr.io": false},
		core.ProviderGCP:   {"gcr.io": true, "eu.gcr.io": true, "us-west1-docker.pkg.dev": true, "evilgcr.io": false, "team.azurecr.io": false},
	} {
		for host, want := range hosts {
			if _, err := NewIdentity().Login(provider, host); (err == nil) != want {
				t.Errorf("%s at %s: %v", provider, host, err)
			}
		}
	}
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := NewIdentity().cacheFor("key")
		for _, step := range []struct {
			reason       string
			after        time.Duration
			issued, want string
		}{
			{"the first use asks", 0, "first", "first"},
			{"a fresh token is kept", 54 * time.Minute, "unused", "first"},
			{"a failed renewal leaves a token that still works", 2 * time.Minute, "", "first"},
			{"renewal comes before the end", time.Minute, "second", "second"},
			{"an expired token is not used", 2 * time.Hour, "", ""},
		} {
			time.Sleep(step.after)
			got, err := cache.get(t.Context(), func(context.Context) (token, error) {
				if step.issued == "" {
					return token{}, errors.New("down")
				}
				return token{password: step.issued, expires: time.Now().Add(time.Hour)}, nil
			})
			if got.password != step.want || (err != nil) != (step.want == "") {
				t.Errorf("%s: got %q, %v", step.reason, got.password, err)
			}
		}
	})
}

func TestAnACRTokenSaysWhenItExpires(t *testing.T) {
	jwt := "header." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":1000}`)) + ".signature"
	for text, want := range map[string]int64{jwt: 1000, "opaque": 5} {
		if got := expiryOf(text, time.Unix(5, 0)).Unix(); got != want {
			t.Errorf("%s expires at %d, want %d", text, got, want)
		}
	}
}
