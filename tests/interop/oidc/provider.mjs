// The certified oidc-provider on loopback, with its own pages for development. `/seen` counts what it has done.
// A token for a resource whose address ends in `/brief` lasts five seconds.
// Usage: provider.mjs PORT

import Provider from "oidc-provider";

const port = Number(process.argv[2]);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: "laptop",
      application_type: "native",
      token_endpoint_auth_method: "none",
      redirect_uris: ["http://127.0.0.1/callback"],
      grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
    },
  ],
  scopes: ["openid", "offline_access", "read"],
  rotateRefreshToken: true,
  features: {
    deviceFlow: { enabled: true },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, resource) => ({
        scope: "read",
        audience: resource,
        accessTokenFormat: "jwt",
        accessTokenTTL: resource.endsWith("/brief") ? 5 : 3600,
      }),
    },
  },
});

const seen = { renewals: 0, refused_renewals: 0, registrations: 0, revoked_grants: 0, refresh_tokens: [] };
const isRenewal = (context) => context.oidc.params?.grant_type === "refresh_token";
provider.on("grant.success", (context) => (seen.renewals += isRenewal(context)));
provider.on("grant.error", (context) => (seen.refused_renewals += isRenewal(context)));
provider.on("registration_create.success", () => seen.registrations++);
provider.on("grant.revoked", () => seen.revoked_grants++);
provider.on("refresh_token.saved", (token) => seen.refresh_tokens.push(token.jti));
provider.use((context, next) => (context.path === "/seen" ? (context.body = seen) : next()));
provider.listen(port, "127.0.0.1");
