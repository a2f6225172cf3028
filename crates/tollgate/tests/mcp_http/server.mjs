// An MCP server from the official TypeScript SDK. It prints its origin.
// Arguments: MODE PORT, where MODE is events, json or oauth. Port 0 is any that is free.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { DemoInMemoryAuthProvider } from '@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js';
import { InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import express from 'express';
import { z } from 'zod';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const [mode, port] = process.argv.slice(-2);
const app = express();
const listener = app.listen(Number(port), '127.0.0.1');
await once(listener, 'listening');
const origin = `http://127.0.0.1:${listener.address().port}`;
const resource = new URL('/mcp', origin);

/** The SDK's own example, with the refresh and the revocation that it leaves out. */
class Provider extends DemoInMemoryAuthProvider {
  grants = new Map();

  async exchangeAuthorizationCode(client, code) {
    const tokens = await super.exchangeAuthorizationCode(client, code);
    return this.issue(this.tokens.get(tokens.access_token));
  }

  async exchangeRefreshToken(_client, token) {
    const grant = this.grants.get(token);
    if (!this.grants.delete(token)) throw new InvalidTokenError('unknown refresh token');
    return this.issue(grant);
  }

  async verifyAccessToken(token) {
    if (!this.tokens.has(token)) throw new InvalidTokenError('unknown access token');
    return super.verifyAccessToken(token);
  }

  async revokeToken(_client, { token }) {
    this.tokens.delete(token);
    this.grants.delete(token);
  }

  issue(grant) {
    const [access_token, refresh_token] = [randomUUID(), randomUUID()];
    this.tokens.set(access_token, grant);
    this.grants.set(refresh_token, grant);
    return { access_token, refresh_token, token_type: 'bearer', expires_in: 3600 };
  }
}

const provider = new Provider((wanted) => wanted?.href === resource.href);
if (mode === 'oauth') {
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: resource, scopesSupported: ['tools'] }));
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resource);
  app.use('/mcp', requireBearerAuth({ verifier: provider, requiredScopes: ['tools'], resourceMetadataUrl }));
}

/** @param {string} text */
const said = (text) => ({ content: [{ type: 'text', text }] });

/** @returns {McpServer} */
function makeServer() {
  const server = new McpServer({ name: 'sdk', version: '1' });
  server.registerTool('echo', {}, () => said('ran'));
  server.registerTool('picture', {}, () => ({ content: [{ type: 'image', data: PIXEL, mimeType: 'image/png' }] }));
  const spare = server.registerTool('spare', {}, () => {
    provider.tokens.clear();
    return said('expired');
  });
  server.registerTool('shrink', {}, () => {
    spare.remove();
    return said('shrunk');
  });
  server.registerTool('count', { inputSchema: { until: z.string() } }, async ({ until }, call) => {
    const params = { progressToken: call._meta.progressToken, progress: 1, total: 2, message: 'half' };
    await call.sendNotification({ method: 'notifications/progress', params });
    while (!existsSync(until)) await sleep(20);
    return said('counted');
  });
  return server;
}

const sessions = new Map();
app.all('/mcp', async (request, response) => {
  const id = request.headers['mcp-session-id'];
  let transport = sessions.get(id);
  if (id && !transport) return response.sendStatus(404);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: mode === 'json',
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await makeServer().connect(transport);
  }
  await transport.handleRequest(request, response);
});
console.log(origin);
