// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

/// As much of USDC as a payment needs: balances, and the signed transfers of EIP-3009.
contract Token {
    string public constant name = "USDC";
    string public constant version = "2";

    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(bytes32 => bool)) public authorizationState;

    event Transfer(address indexed from, address indexed to, uint256 value);

    function mint(address to, uint256 value) external {
        balanceOf[to] += value;
    }

    function transferWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce,
        uint8 v, bytes32 r, bytes32 s
    ) external {
        require(validAfter < block.timestamp && block.timestamp < validBefore, "out of time");
        require(!authorizationState[from][nonce], "used");
        bytes32 domain = keccak256(abi.encode(
            keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"),
            keccak256(bytes(name)), keccak256(bytes(version)), block.chainid, address(this)
        ));
        bytes32 transfer = keccak256(abi.encode(
            keccak256(
                "TransferWithAuthorization(address from,address to,uint256 value,"
                "uint256 validAfter,uint256 validBefore,bytes32 nonce)"
            ),
            from, to, value, validAfter, validBefore, nonce
        ));
        require(ecrecover(keccak256(abi.encodePacked("\x19\x01", domain, transfer)), v, r, s) == from, "forged");

        authorizationState[from][nonce] = true;
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
    }
}
