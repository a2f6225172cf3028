// Drives Tollgate, and the node `n` behind it, with the official TypeScript client.
// Its argument is the binary, or a URL whose token is in TOKEN.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema, ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';

setTimeout(() => assert.fail('it took too long'), 120_000).unref();
const { env } = process;
const target = process.argv.at(-1);
const until = `${env.HOME}/until`;
const answers = ['no', 'once'];

const client = new Client({ name: 'sdk', version: '1' }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: 'accept', content: { allow: answers.shift() } }));
const listChanged = new Promise((resolve) => client.setNotificationHandler(ToolListChangedNotificationSchema, resolve));
await client.connect(
  target.startsWith('http')
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${env.TOKEN}` } } })
    : new StdioClientTransport({ command: target, args: ['--workspace', env.WORKSPACE, 'mcp'], env }),
);

/** @param {{ message?: string }} progress */
function onprogress({ message }) {
  if (message === '1/2 half') writeFileSync(until, '');
}

/** @param {string} name @param {object} args */
const call = async (name, args = {}) => (await client.callTool({ name, arguments: args }, undefined, { onprogress })).content;
const names = async () => (await client.listTools()).tools.map((tool) => tool.name);

assert((await names()).includes('n__spare'));
assert.equal((await call('n__picture')).at(-1).mimeType, 'image/png');
assert.equal((await call('n__count', { until }))[0].text, 'counted');
assert.match((await call('file_write', { path: 'b.txt', content: 'new' }))[0].text, /denied/);
await call('file_write', { path: 'b.txt', content: 'new' });
await call('n__shrink');
await listChanged;
assert(!(await names()).includes('n__spare'));
await client.close();
