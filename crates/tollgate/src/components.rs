//! The one list of components. The config's sections, the features that `--version` prints, the
//! "this build lacks" errors, `doctor`'s checks and the engine's assembly all follow from it.
//!
//! An entry has this form, in which only the feature is required:
//!
//! ```text
//! "feature" [section: Type] tools "prefix_" => component;
//! ```
//!
//! - `[section: Type]` is the config section that the feature brings.
//! - `tools` is how its tools' names start, so that a build without it can name the feature.
//! - `component` is a value that implements `runtime::Component`, named as from `wiring`. For a
//!   crate that only adds tools, `Tools` around its constructor is enough.
//!
//! Components are installed, and their tools offered, in this order.

/// Hands the list to the macro `$expand`. `features`, `settings` and `wiring` each take their part.
macro_rules! with_components {
    ($expand:ident) => {
        $expand! {
            // Layers, and the checks and records that go with layer 6.
            "access" [access: tollgate_access::Access] => access::Access;
            "roles" [roles: tollgate_roles::Roles] => roles::Roles;
            "autonomy" [autonomy: tollgate_autonomy::Autonomy] => autonomy::Autonomy;
            "provenance" [provenance: tollgate_provenance::Settings] => provenance::Provenance;
            "approvals" => approvals::Approvals;
            "workspace" [workspace: tollgate_workspace::Settings] => workspace::Workspace;
            "shell-policy" [shell: tollgate_shell_policy::Settings] => shell_policy::ShellPolicy;
            "sandbox" [sandbox: tollgate_sandbox::Settings] => sandbox::Sandbox;
            "receipts" [receipts: tollgate_receipts::Settings] => receipts::Receipts;
            "claims" => claims::Claims;
            "audit" => audit::Audit;
            "transcripts";
            "backup";

            // Tools.
            "file" [files: tollgate_file::Settings] tools "file_" => Tools(file::tools);
            "shell" tools "shell_" => shell::Shell;
            "actions" [actions: tollgate_actions::Settings] => actions::Actions;
            // It wraps the toolsets above, which are those that can change the workspace.
            "undo" [undo: tollgate_undo::Settings] => undo::Undo;
            "memory" [memory: tollgate_memory::Settings] tools "memory_" => memory::Memory;
            "http" [http: tollgate_http::Settings] tools "http_" => http::Http;
            "gpio" [gpio: tollgate_gpio::Settings] tools "gpio_";
            "pwm" [pwm: tollgate_pwm::Settings] tools "pwm_";
            "spi" [spi: tollgate_spi::Settings] tools "spi_";
            "i2c" [i2c: tollgate_i2c::Settings] tools "i2c_";
            "serial" [serial: tollgate_serial::Settings] tools "serial_";
            "usb" [usb: tollgate_usb::Settings] tools "usb_";
            "sensor" [sensor: tollgate_sensor::Settings] tools "sensor_" => sensors::Sensors;
            // It installs the families above, which `runtime/hardware.rs` builds together.
            "devices" => hardware::Devices;
            "remote" [nodes: tollgate_remote::Settings] => remote::Remote;
            "remote-http" => remote_http::RemoteHttp;

            // Channels, and the sessions that they keep.
            "acp";
            "mcp";
            "mcp-http";
            "sessions" => sessions::Sessions;
            "serve" [serve: tollgate_inbox::Settings] => inbox::Inbox;
            "gateway" [gateway: tollgate_gateway::Settings] => gateway::Gateway;
            "telegram" [telegram: tollgate_telegram::Settings] => telegram::Telegram;
            "hooks" [hooks: tollgate_hooks::Settings] => hooks::Hooks;
            "schedule" [schedule: tollgate_schedule::Settings] => schedule::Schedules;
            "trigger" [trigger: tollgate_trigger::Settings] => trigger::Triggers;

            // Providers.
            "openai" => openai::OpenAi;
            "anthropic" => anthropic::Anthropic;
            "compaction";

            // The terminal.
            "exec" [profiles: tollgate_sandbox::GuestProfiles];
            "interactive";
            "demo";
        }
    };
}

pub(crate) use with_components;
