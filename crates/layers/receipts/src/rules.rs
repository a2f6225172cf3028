//! The rules of layer 6.

use tollgate_kernel::Reason;

/// `cites` holds something that is not the receipt of a call in this session's ledger.
pub(crate) fn unknown_receipt(receipt: &str) -> Reason {
    let message = format!(
        "`cites` holds \"{receipt:.80}\", which is not the receipt of a call in this session; \
         cite only receipts that results gave, or leave `cites` out"
    );
    Reason::block("receipts.unknown", receipt, message)
}
