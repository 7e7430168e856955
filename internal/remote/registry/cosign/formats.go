package cosign

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	simpleSigningType   = "application/vnd.dev.cosign.simplesigning.v1+json"
	signatureAnnotation = "dev.cosignproject.cosign/signature"

	bundleTypePrefix    = "application/vnd.dev.sigstore.bundle"
	predicateAnnotation = "dev.sigstore.bundle.predicateType"
	statementType       = "application/vnd.in-toto+json"
	signPredicate       = "https://sigstore.dev/cosign/sign/v1"
)

// simpleSigner checks a payload that is signed as it stands, and names the manifest.
func (k *Keys) simpleSigner(payload []byte, encodedSignature, digest string) string {
	var claim struct {
		Critical struct {
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			} `json:"image"`
		} `json:"critical"`
	}
	signature, err := base64.StdEncoding.DecodeString(encodedSignature)
	if err != nil || json.Unmarshal(payload, &claim) != nil || claim.Critical.Image.Digest != digest {
		return ""
	}
	return k.signer(payload, signature)
}

// bundleSigner checks a Sigstore bundle: an in-toto statement in a DSSE envelope.
func (k *Keys) bundleSigner(content []byte, digest string) string {
	var bundle struct {
		Envelope struct {
			Payload     []byte `json:"payload"`
			PayloadType string `json:"payloadType"`
			Signatures  []struct {
				Sig []byte `json:"sig"`
			} `json:"signatures"`
		} `json:"dsseEnvelope"`
	}
	envelope := &bundle.Envelope
	if json.Unmarshal(content, &bundle) != nil || envelope.PayloadType != statementType || !vouchesFor(envelope.Payload, digest) {
		return ""
	}
	signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(statementType), statementType, len(envelope.Payload), envelope.Payload)
	for _, signature := range envelope.Signatures[:min(len(envelope.Signatures), maxSignatures)] {
		if signer := k.signer(signed, signature.Sig); signer != "" {
			return signer
		}
	}
	return ""
}

// vouchesFor refuses other attestations: a signed scan report may well say that the artifact is bad.
func vouchesFor(payload []byte, digest string) bool {
	var statement struct {
		PredicateType string `json:"predicateType"`
		Subject       []struct {
			Digest map[string]string `json:"digest"`
		} `json:"subject"`
	}
	if json.Unmarshal(payload, &statement) != nil || statement.PredicateType != signPredicate {
		return false
	}
	for _, subject := range statement.Subject {
		if subject.Digest["sha256"] == strings.TrimPrefix(digest, "sha256:") {
			return true
		}
	}
	return false
}
